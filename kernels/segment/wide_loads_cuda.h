#pragma once

// Rung 2. A thread owns four columns of one segment, so a warp reads 512 bytes of a wide row at once, or the
// rows of several narrow segments. It asks for a batch of rows before it adds the first of them.

#include "kernels/ladder.h"
#include "kernels/segment/paths_cuda.h"
#include "kernels/segment/quad_cuda.h"

namespace weir::kernels::gpu::aggregation {

/// The places that a thread has in flight. A match reads two rows for each.
template <class Kernel>
inline constexpr int kBatch = std::is_same_v<Kernel, SegmentMatches> ? 4 : 8;

/// The blocks that share a multiprocessor's 65,536 registers. That leaves a thread 128, room for a batch.
inline constexpr int kResidentBlocks = 2;

/// One value for each of `count` consecutive things, or of the first `kSize` of them.
template <class Kernel, class Value>
class Batch {
 public:
  static constexpr int kSize = kBatch<Kernel>;

  /// `count` is positive.
  WEIR_INLINE explicit Batch(Index count) : last_(static_cast<int>(count < kSize ? count : kSize) - 1) {}

  /// `body(value, i)` for each. A short batch repeats its last i, since a branch around a load would make
  /// the next load wait.
  template <class Body>
  WEIR_INLINE void each(const Body& body) {
#pragma unroll
    for (int i = 0; i < kSize; ++i) body(values_[i], i < last_ ? i : last_);
  }

  /// Combines the values pairwise.
  WEIR_INLINE Value reduce() {
#pragma unroll
    for (int i = 1; i < kSize; ++i) values_[i] = i <= last_ ? values_[i] : kNothing<Kernel>;
#pragma unroll
    for (int distance = 1; distance < kSize; distance *= 2) {
#pragma unroll
      for (int i = 0; i < kSize; i += 2 * distance)
        values_[i] = combine<Kernel>(values_[i], values_[i + distance]);
    }
    return values_[0];
  }

 private:
  int last_;
  Value values_[kSize];
};

/// One batch of the `count` places from `place` on. The weights are read while the rows are on their way.
template <class Kernel, class At>
WEIR_INLINE ValueAt<At> reduce_batch(const Kernel& k, At at, Index segment, Index head, Index place,
                                     Index count) {
  using Value = ValueAt<At>;
  const auto site = [&](int i) { return Site{segment, head, place + i, k.segments.member(place + i)}; };
  Batch<Kernel, Value> batch(count);
  batch.each([&](Value& value, int i) { value = term(k, site(i), at); });
  each_factor(k, [&](const auto& factor) {
    batch.each([&](Value& value, int i) { value = factor(site(i)) * value; });
  });
  return batch.reduce();
}

template <class Kernel, class At>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    reduce_segments(const __grid_constant__ Kernel k) {
  const Index threads = k.out.columns / kColumnsAt<At>;  // of one segment
  const Index segment = thread_in_grid() / threads;
  if (segment >= k.out.rows) return;
  const At at{(thread_in_grid() - segment * threads) * kColumnsAt<At>};
  const Index head = head_at(k, at.column);
  const Index end = k.segments.offsets[segment + 1];
  Total<Kernel, ValueAt<At>> total;
  for (Index place = k.segments.offsets[segment]; place < end; place += kBatch<Kernel>)
    total.take(reduce_batch(k, at, segment, head, place, end - place));
  output(k, segment).store(at, total.value);
}

template <class Kernel>
bool takes_quads(const Kernel& k) {
  if constexpr (std::is_same_v<Kernel, SegmentMax>) {
    if (!in_quads(k.reduction.ceiling)) return false;
  } else if constexpr (std::is_same_v<Kernel, SegmentMatches>) {
    if (!in_quads(k.reduction.own, k.reduction.values)) return false;
  }
  return in_quads(k.rows, k.out) && k.head_width() % 4 == 0;
}

template <class Kernel>
void wide_loads(Stream stream, const Kernel& k) {
  PathLog::note("segment/wide_loads");
  with_lanes(takes_quads(k), [&]<class At>(At) {
    launch(reduce_segments<Kernel, At>,
           {ceil_div(k.out.size() / kColumnsAt<At>, kBlockThreads), kBlockThreads}, stream, k);
  });
}

}  // namespace weir::kernels::gpu::aggregation
