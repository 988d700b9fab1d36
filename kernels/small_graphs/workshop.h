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

#ifdef HWY_TARGET_INCLUDE

inline constexpr int kTileRows = 8;  // enough separate sums to hide an addition's latency

inline Index row_stride(Index width) { return round_up(width, kLanes); }
inline Index head_stride(Index heads) { return row_stride(heads); }
inline Index most_workspace_bytes() { return Index{512} * 1024; }

struct CpuShop {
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
    for (int column = 0; column < width; column += S::kColumns) {
      const S at = S::from(column, width, head_width);
      each(rows, [&](int row) { body(row, at); });
    }
  }

  template <class Body>
  WEIR_INLINE void lanes(int rows, int width, const Body& body) const {
    sweep(0, width, [&](Lanes at) { each(rows, [&](int row) { body(row, at); }); });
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
inline Index head_stride(Index heads) { return heads; }
inline Index most_workspace_bytes() { return cuda::max_shared_bytes(); }

/// If `kShared`, the workspace is shared memory, and worth copying inputs to.
template <bool kShared>
struct GpuShop {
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
  WEIR_INLINE void lanes(int rows, int width, const Body& body) const {
    each(rows, width, [&](int row, int column) { body(row, Lanes{column}); });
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
    used += round_up(rows * stride, Wide::kColumns);
    return plot;
  }
  Plot list(Index count) { return take(1, count); }
  Plot matrix(Index rows, Index width) { return take(rows, row_stride(width)); }
  Plot by_head(Index rows, Index heads) { return take(rows, head_stride(heads)); }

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

/// One part of a graph in the workspace, with 32-bit numbers that count from the part's start. Its edges are
/// numbered by their incoming places.
struct LocalGraph {
  int nodes = 0;
  Plot offsets{}, sources{}, numbers{}, out_offsets{};
  Plot targets{}, out_edges{};  ///< only a backward fills these

  LocalGraph() = default;
  LocalGraph(Surveyor& space, GraphParts size)
      : nodes(static_cast<int>(size.nodes)),
        offsets(space.list(size.nodes + 1)),
        sources(space.list(size.edges)),
        numbers(space.list(size.edges)),
        out_offsets(space.list(size.nodes + 1)),
        targets(space.list(size.edges)),
        out_edges(space.list(size.edges)) {}

  /// `per_edge` is optional, and goes to `numbers`.
  template <class Shop>
  WEIR_INLINE void load(const Shop& shop, const GraphView& graph, Index part,
                        Span<const float> per_edge) const {
    const Index first_node = part * nodes;
    const Index* in = &graph.incoming.offsets[first_node];
    const Index* out = &graph.outgoing.offsets[first_node];
    const Index first = in[0];
    const auto count = static_cast<int>(in[nodes] - first);
    shop.each(nodes + 1, [&](int node) {
      list_at<int>(shop, offsets)[node] = static_cast<int>(in[node] - first);
      list_at<int>(shop, out_offsets)[node] = static_cast<int>(out[node] - out[0]);
    });
    shop.each(count, [&](int edge) {
      list_at<int>(shop, sources)[edge] = static_cast<int>(graph.incoming.member(first + edge) - first_node);
      list_at(shop, numbers)[edge] = per_edge ? per_edge[graph.incoming.edge(first + edge)] : 0;
    });
  }

  template <class Shop>
  WEIR_INLINE void load_reverse(const Shop& shop, const GraphView& graph, Index part) const {
    const Index first_node = part * nodes;
    const Index first_in = graph.incoming.offsets[first_node];
    const Index first = graph.outgoing.offsets[first_node];
    shop.each(static_cast<int>(graph.outgoing.offsets[first_node + nodes] - first), [&](int place) {
      const Index target = graph.outgoing.member(first + place);
      const Index name = graph.outgoing.edge(first + place);
      Index in_place = graph.incoming.edges ? graph.incoming.offsets[target] : name;
      while (graph.incoming.edge(in_place) != name) ++in_place;
      const auto edge = static_cast<int>(in_place - first_in);
      list_at<int>(shop, out_edges)[place] = edge;
      list_at<int>(shop, targets)[edge] = static_cast<int>(target - first_node);
    });
  }

  template <class Shop>
  WEIR_INLINE int edges(const Shop& shop) const {
    return list_at<int>(shop, offsets)[nodes];
  }

  /// Whether no edge touches the node, as with padding.
  template <class Shop>
  WEIR_INLINE bool is_idle(const Shop& shop, int node) const {
    const int* in = list_at<int>(shop, offsets) + node;
    const int* out = list_at<int>(shop, out_offsets) + node;
    return in[0] == in[1] && out[0] == out[1];
  }

  /// body(edge, source)
  template <class Shop, class Body>
  WEIR_INLINE void each_into(const Shop& shop, int node, const Body& body) const {
    const int* run = list_at<int>(shop, offsets) + node;
    for (int edge = run[0], end = run[1]; edge < end; ++edge) body(edge, list_at<int>(shop, sources)[edge]);
  }

  /// body(edge, target)
  template <class Shop, class Body>
  WEIR_INLINE void each_out_of(const Shop& shop, int node, const Body& body) const {
    const int* run = list_at<int>(shop, out_offsets) + node;
    for (int place = run[0], end = run[1]; place < end; ++place) {
      const int edge = list_at<int>(shop, out_edges)[place];
      body(edge, list_at<int>(shop, targets)[edge]);
    }
  }

  /// body(edge, source, target, the edge's number in the whole graph)
  template <class Shop, class Body>
  WEIR_INLINE void each_edge(const Shop& shop, const GraphView& graph, Index part, const Body& body) const {
    const Index first = graph.incoming.offsets[part * nodes];
    shop.each(edges(shop), [&](int edge) {
      body(edge, list_at<int>(shop, sources)[edge], list_at<int>(shop, targets)[edge],
           graph.incoming.edge(first + edge));
    });
  }
};

}  // namespace graphs
WEIR_END_KERNELS
