// A shop is a crew with a workspace close at hand, which takes one small graph through a list of phases. On a
// GPU it is a block and its shared memory, and the threads divide each loop between them. On the CPU it is
// one thread and its cache. A phase may read what any earlier phase wrote, once the shop has passed a `sync`.
//
// A plan is a kernel's arguments with its workspace laid out. It defines
//
//     work(const Plan&, Index part, const Shop&)
//
// This file follows `kernels/portable.h`, and like that file it is read again for each instruction set.

#include "kernels/small_graphs/strips.h"

WEIR_BEGIN_KERNELS
namespace graphs {

/// A matrix that is small enough for 32-bit positions.
template <class T>
struct Rows {
  T* data;
  int stride;

  WEIR_INLINE T* operator[](int row) const { return data + row * stride; }
};

/// Where a matrix lies in the workspace. The host works it out, so it costs a GPU thread no registers.
struct Plot {
  int offset;
  int stride;
};

/// The two sides of a row's dot products, one for each head. Head h starts at `h * left_step` on the left,
/// and at h times its width on the right.
struct DotRows {
  const float* left;
  const float* right;
};
struct DotShape {
  int heads;
  int width;
  int left_step = width;
};

#ifdef HWY_TARGET_INCLUDE

/// Sums each run of `run` lanes in a stream of vectors. Adding neighbours across two vectors at a time takes
/// a third of the shuffles that summing each vector by itself does.
class RunSums {
 public:
  static constexpr int kHeld = 64;

  /// `held` has room for `kHeld + 1`. As a member it would keep the other members out of registers.
  WEIR_INLINE RunSums(Floats* held, int run, float* out) : held_(held), run_(run), out_(out) {}

  WEIR_INLINE void push(Floats vector) {
    held_[count_++] = vector;
    if (count_ == kHeld) flush();
  }

  WEIR_INLINE void flush() {
#if HWY_TARGET != HWY_SCALAR
    for (int lanes = run_; lanes > 1; lanes /= 2) {
      held_[count_] = 0.0F;
      count_ = (count_ + 1) / 2;
      for (int i = 0; i < count_; ++i) {
        const auto low = held_[2 * i].raw;
        const auto high = held_[2 * i + 1].raw;
        held_[i] = hn::Add(hn::ConcatEven(kFloatTag, high, low), hn::ConcatOdd(kFloatTag, high, low));
      }
    }
#endif
    for (int i = 0; i < count_; ++i, out_ += kLanes) Lanes{0}.store(out_, held_[i]);
    count_ = 0;
  }

 private:
  Floats* held_;
  [[maybe_unused]] int run_;
  int count_ = 0;
  float* out_;
};

inline constexpr int kTileRows = 8;  // enough separate sums to hide an addition's latency

inline Index row_stride(Index width) { return round_up(width, kLanes); }
inline Index most_workspace_bytes() { return Index{512} * 1024; }

struct CpuShop {
  static constexpr bool kSerial = true;
  static constexpr bool kStages = false;

  float* memory;

  static void sync() {}

  template <class Body>
  WEIR_INLINE void each(int count, const Body& body) const {
    for (int i = 0; i < count; ++i) body(i);
  }

  /// On a GPU, neighbouring threads take neighbouring values of `inner`.
  template <class Body>
  WEIR_INLINE void each(int outer, int inner, const Body& body) const {
    for (int i = 0; i < outer; ++i) each(inner, [&](int j) { body(i, j); });
  }

  template <class S, class Body>
  WEIR_INLINE void strips(int rows, int width, int head_width, const Body& body) const {
    constexpr int kHeld = 8;  // strips that are worked out ahead, so that memory can be read along the rows
    for (int column = 0; column < width;) {
      S held[kHeld];
      int count = 0;
      for (; count < kHeld && column < width; column += S::kColumns)
        held[count++] = S::from(column, width, head_width);
      each(rows, count, [&](int row, int strip) { body(row, S(held[strip])); });
    }
  }

  /// For rows of the workspace that hold a number for each head. A short one still gets a whole vector, since
  /// part of one is slow. So a store overhangs the next rows: write them in order, and never in place.
  template <class Body>
  WEIR_INLINE void lanes(int rows, int heads, const Body& body) const {
    if (heads <= kLanes) return each(rows, [&](int row) { body(row, Lanes{0}); });
    sweep(0, heads, [&](Lanes at) { each(rows, [&](int row) { body(row, at); }); });
  }

  /// Replaces each number of a list in the workspace.
  template <class Function>
  WEIR_INLINE void transform(float* list, int count, const Function& function) const {
    for (Lanes at{0}; at.column < count; at.column += kLanes) at.store(list, function(at(list)));
  }

  /// out[row * heads + head] = that head's dot product of `factors(row)`. `out` is in the workspace.
  template <class S, class Factors>
  WEIR_INLINE void dots(int rows, DotShape shape, float* out, const Factors& factors) const {
    const int all = shape.heads * shape.width;
    const bool heads_share_vectors = kLanes % shape.width == 0 && all % kLanes == 0 && shape.left_step != 0;
    Floats held[RunSums::kHeld + 1];
    RunSums sums(held, heads_share_vectors ? shape.width : kLanes, out);
    each(rows, [&](int row) {
      const DotRows sides = factors(row);
      if (heads_share_vectors) {
        for (Lanes at{0}; at.column < all; at.column += kLanes) sums.push(at(sides.left) * at(sides.right));
        return;
      }
      each(shape.heads, [&](int head) {
        sums.push(products_along<S>(sides.left + head * shape.left_step, sides.right + head * shape.width,
                                    shape.width));
      });
    });
    sums.flush();
  }
};

// The plan is copied, so that the compiler knows that no store changes its fields.
template <class Plan>
[[gnu::flatten]] void work_through(const Plan plan, Index begin, Index end,  // NOLINT(performance-*)
                                   const CpuShop shop) {
  for (Index part = begin; part < end; ++part) work(plan, part, shop);
}

template <class Plan>
void run_shops(Stream stream, const Plan& plan, Index parts, Index floats) {
  parallel_for(parts, grain_for(floats), [&](Index begin, Index end) {
    const Scratch<float> workspace(stream, floats);
    work_through(plan, begin, end, CpuShop{workspace.data()});
  });
}

#else

inline constexpr int kTileRows = 1;  // a strip of one row already gives most threads a tile

/// An odd number of 16-byte words, so that threads on neighbouring rows use different banks.
inline Index row_stride(Index width) { return round_up(width, 4) | 4; }
inline Index most_workspace_bytes() { return cuda::max_shared_bytes(); }

/// If `kShared`, the workspace is shared memory, and worth copying inputs to.
template <bool kShared>
struct GpuShop {
  static constexpr bool kSerial = false;
  static constexpr bool kStages = kShared;

  float* memory;
  int thread = static_cast<int>(threadIdx.x);
  int threads = kBlockThreads;

  WEIR_INLINE static void sync() { __syncthreads(); }

  template <class Body>
  WEIR_INLINE void each(int count, const Body& body) const {
    for (int i = thread; i < count; i += threads) body(i);
  }

  template <class Body>
  WEIR_INLINE void each(int outer, int inner, const Body& body) const {
    each(outer * inner, [&](int i) { body(i / inner, i % inner); });
  }

  template <class S, class Body>
  WEIR_INLINE void strips(int rows, int width, int head_width, const Body& body) const {
    each(rows, width / S::kColumns,
         [&](int row, int strip) { body(row, S::from(strip * S::kColumns, width, head_width)); });
  }

  template <class Body>
  WEIR_INLINE void lanes(int rows, int heads, const Body& body) const {
    each(rows, heads, [&](int row, int head) { body(row, Lanes{head}); });
  }

  template <class Function>
  WEIR_INLINE void transform(float* list, int count, const Function& function) const {
    each(count, [&](int i) { list[i] = function(list[i]); });
  }

  /// A thread does a whole product, so there is no shuffle. Its neighbours take the next rows.
  template <class S, class Factors>
  WEIR_INLINE void dots(int rows, DotShape shape, float* out, const Factors& factors) const {
    each(shape.heads, rows, [&](int head, int row) {
      const DotRows sides = factors(row);
      out[row * shape.heads + head] =
          dot_along<S>(sides.left + head * shape.left_step, sides.right + head * shape.width, shape.width);
    });
  }
};

template <class Plan>
__global__ void __launch_bounds__(kBlockThreads, 2) block_per_part(const __grid_constant__ Plan plan) {
  work(plan, blockIdx.x, GpuShop<true>{shared_memory<float>()});
}

template <class Plan>
void run_shops(Stream stream, const Plan& plan, Index parts, Index floats) {
  launch(block_per_part<Plan>, {parts, kBlockThreads, floats * Index{sizeof(float)}}, stream, plan);
}

#endif

/// Hands out a workspace, in floats. Every plot starts on a whole vector or 16-byte word.
struct Surveyor {
  Index used = 0;

  Plot take(Index rows, Index stride) {
    const Plot plot{static_cast<int>(used), static_cast<int>(stride)};
    used += round_up(rows * stride + kSlack, Wide::kColumns);
    return plot;
  }
  Plot list(Index count) { return take(1, count); }
  Plot matrix(Index rows, Index width) { return take(rows, row_stride(width)); }
  Plot by_head(Index rows, Index heads) { return take(rows, heads); }

  bool fits() const { return used * Index{sizeof(float)} <= most_workspace_bytes(); }
};

template <class T = float, class Shop>
WEIR_INLINE Rows<T> rows_at(const Shop& shop, Plot plot) {
  return {reinterpret_cast<T*>(shop.memory + plot.offset), plot.stride};
}

template <class T = float, class Shop>
WEIR_INLINE T* list_at(const Shop& shop, Plot plot) {
  return rows_at<T>(shop, plot).data;
}

/// to[row] = value(row, strip). A GPU thread starts four loads before it waits for the first.
template <class S, class Shop, class Value>
WEIR_INLINE void fill(const Shop& shop, Rows<float> to, int rows, int width, const Value& value) {
  constexpr int kAhead = Shop::kStages ? 4 : 1;
  const int step = (rows + kAhead - 1) / kAhead;
  shop.template strips<S>(step, width, width, [&](int first, const S& at) {
    typename S::Values values[kAhead];
    for (int i = 0; i < kAhead; ++i) values[i] = value(std::min(first + i * step, rows - 1), at);
    for (int i = 0; i < kAhead; ++i) {
      if (first + i * step < rows) at.store(to[first + i * step], values[i]);
    }
  });
}

/// Brings an input close, if that helps this shop. `staged` then says where to read it.
template <class S, class Shop>
WEIR_INLINE void stage(const Shop& shop, Plot plot, const Matrix<const float>& input) {
  if constexpr (Shop::kStages) {
    fill<S>(shop, rows_at(shop, plot), static_cast<int>(input.rows), static_cast<int>(input.columns),
            [&](int row, const S& at) { return at(input.row(row)); });
  }
}

template <class Shop>
WEIR_INLINE Rows<const float> staged(const Shop& shop, Plot plot, const Matrix<const float>& input) {
  if constexpr (Shop::kStages) return rows_at<const float>(shop, plot);
  return {input.data, static_cast<int>(input.stride)};
}

}  // namespace graphs
WEIR_END_KERNELS
