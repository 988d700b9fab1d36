// One graph's edges, copied into a shop's workspace.
//
// It follows `workshop.h`, and like that file it is read again for each instruction set.

WEIR_BEGIN_KERNELS
namespace graphs {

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

  /// No edge touches the nodes from this one on, as with padding. A block has threads to spare, and does not
  /// look.
  template <class Shop>
  WEIR_INLINE int busy_nodes(const Shop& shop) const {
    const auto is_past_edges = [&](Plot starts, int node) {
      return list_at<int>(shop, starts)[node] == edges(shop);
    };
    int count = nodes;
    while (Shop::kSerial && count > 0 && is_past_edges(offsets, count - 1) &&
           is_past_edges(out_offsets, count - 1))
      --count;
    return count;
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

  /// body(edge, the edge's number in the whole graph)
  template <class Shop, class Body>
  WEIR_INLINE void each_edge(const Shop& shop, const GraphView& graph, Index part, const Body& body) const {
    const Index first = graph.incoming.offsets[part * nodes];
    shop.each(edges(shop), [&](int edge) { body(edge, graph.incoming.edge(first + edge)); });
  }
};

}  // namespace graphs
WEIR_END_KERNELS
