// A crew owns one window. A window is so small that comparing everything with everything beats sorting and
// hashing: an item's place in a sorted list is the number of smaller items, and all items count at once.
//
// The first pass finds the nodes and edges. The second lists them, now that it knows where a window starts.

#include "kernels/batch/window_graphs.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// What the passes note about each window, in its own numbers. Flow i has the *ends* 2i and 2i + 1. Each end
/// offers the edge that starts there, and each node offers its loop.
struct Survey : BuildWindowGraphs {
  Matrix<int> first_ends;  ///< [B, 2W] the first end at the same endpoint
  Matrix<int> nodes;       ///< [B, 2W] of each end
  Matrix<int> links;       ///< [B, W] each flow's pair of nodes
  Matrix<int> novel;       ///< [B, W] whether a flow is its link's first with that protocol
  Matrix<int> edges;       ///< [B, 4W] each offer's pair of nodes, or `kNoEdge`
  Matrix<float> terms;     ///< [B, W] w for a link's first flow, and 0 for its others
  Matrix<float> scales;    ///< [B, 2W] 1 / sqrt(sum(A(node, :)))
  Matrix<float> sizes;     ///< [2, B] how many flows and edges each window has

  static constexpr int kNoEdge = INT32_MAX;

  WEIR_ANYWHERE static int pair(int from, int to) { return from << 16 | to; }
  WEIR_ANYWHERE static int from(int pair) { return pair >> 16; }
  WEIR_ANYWHERE static int to(int pair) { return pair & 0xffff; }
  WEIR_ANYWHERE static int reverse(int link) { return pair(to(link), from(link)); }

  CrewTasks work() const { return {{lengths.size, 16 * window() * window()}}; }
};

/// One phase of a pass: the crew shares the items, and then sees all that it wrote.
template <class Body>
WEIR_INLINE void for_all(Crew crew, Index count, const Body& body) {
  crew.each(count, [&](Lanes at) { at.each_column([&](Index item) { body(static_cast<int>(item)); }); });
  crew.sync();
}

template <class Term>
WEIR_INLINE auto total(int count, const Term& term) {
  decltype(+term(0)) sum = 0;
  for (int item = 0; item < count; ++item) sum += term(item);
  return sum;
}

WEIR_INLINE void compute(const Survey& k, Index window, Crew crew) {
  const auto length = static_cast<int>(k.lengths[window]);
  const Index start = window * k.window();
  int* first_ends = k.first_ends.row(window);
  int* nodes = k.nodes.row(window);
  int* links = k.links.row(window);
  int* novel = k.novel.row(window);
  int* edges = k.edges.row(window);
  float* terms = k.terms.row(window);

  const auto endpoint = [&](int end) { return (end % 2 == 0 ? k.sources : k.destinations)[start + end / 2]; };
  for_all(crew, 2 * length, [&](int end) {
    int first = 0;
    while (endpoint(first) != endpoint(end)) ++first;
    first_ends[end] = first;
  });
  const auto nodes_before = [&](int end) { return total(end, [&](int i) { return first_ends[i] == i; }); };
  const int node_count = nodes_before(2 * length);
  for_all(crew, 2 * length, [&](int end) { nodes[end] = nodes_before(first_ends[end]); });
  for_all(crew, length, [&](int flow) { links[flow] = Survey::pair(nodes[2 * flow], nodes[2 * flow + 1]); });

  const Index* protocols = &k.protocols[start];
  for_all(crew, length, [&](int flow) {
    novel[flow] =
        total(flow, [&](int i) { return links[i] == links[flow] && protocols[i] == protocols[flow]; }) == 0;
  });
  for_all(crew, length, [&](int flow) {
    const int link = links[flow];
    const auto flows_on = [&](int pair, int end) {
      return total(end, [&](int i) { return links[i] == pair; });
    };
    const bool first = flows_on(link, flow) == 0;
    const bool offers = first && link != Survey::reverse(link) && flows_on(Survey::reverse(link), flow) == 0;
    edges[2 * flow] = offers ? link : Survey::kNoEdge;
    edges[2 * flow + 1] = offers ? Survey::reverse(link) : Survey::kNoEdge;
    terms[flow] = 0;
    if (!first) return;
    const float volume = total(length, [&](int i) { return links[i] == link ? k.volumes[start + i] : 0.0F; });
    const int distinct = total(length, [&](int i) { return links[i] == link ? novel[i] : 0; });
    terms[flow] =
        1 + volume / static_cast<float>(10 * flows_on(link, length)) + logf(static_cast<float>(distinct));
  });
  for_all(crew, node_count, [&](int node) {
    const auto touches = [&](int i) {
      return Survey::from(links[i]) == node || Survey::to(links[i]) == node;
    };
    k.scales(window, node) =
        1 / sqrtf(1 + total(length, [&](int i) { return touches(i) ? terms[i] : 0.0F; }));
    edges[2 * length + node] = Survey::pair(node, node);
  });
  for_all(crew, 1, [&](int) {
    k.node_counts[window] = node_count;
    k.sizes(0, window) = static_cast<float>(length);
    k.sizes(1, window) = static_cast<float>(
        total(2 * length + node_count, [&](int i) { return edges[i] != Survey::kNoEdge; }));
  });
}

struct Listing : Survey {};

/// How many flows (0) or edges (1) the windows before this one have.
WEIR_INLINE Index size_before(const Listing& k, int kind, Index window) {
  return static_cast<Index>(Team::sum(window, [&](Lanes at) { return at(k.sizes.row(kind)); }));
}

/// The last window also writes the offset that ends them all.
WEIR_INLINE Index offset_count(const Listing& k, Index window) {
  return 2 * k.window() + (window + 1 == k.lengths.size ? 1 : 0);
}

/// Groups the flows by their source (0) or destination (1).
WEIR_INLINE void list_flows(const Listing& k, Index window, int side, Crew crew) {
  const BuildWindowGraphs::Grouping& out = side == 0 ? k.leaving : k.arriving;
  const auto length = static_cast<int>(k.lengths[window]);
  const Index start = window * k.window();
  const Index before = size_before(k, 0, window);
  const auto node_of = [&](int flow) { return k.nodes(window, 2 * flow + side); };
  const auto place_of = [&](int node) {
    return before + total(length, [&](int i) { return node_of(i) < node; });
  };
  const auto flows_at = [&](int node, int end) {
    return total(end, [&](int i) { return node_of(i) == node; });
  };

  for_all(crew, k.window(), [&](int flow) {
    out.keys[start + flow] = flow < length ? 2 * start + node_of(flow) : kNone;
    if (flow < length) out.members[place_of(node_of(flow)) + flows_at(node_of(flow), flow)] = start + flow;
  });
  for_all(crew, offset_count(k, window), [&](int node) {
    const bool real = node < k.node_counts[window];
    out.offsets[2 * start + node] = real ? place_of(node) : before + length;
    if (node < 2 * k.window())
      k.degrees(2 * start + node, side) = real ? logf(static_cast<float>(1 + flows_at(node, length))) : 0;
  });
}

WEIR_INLINE void list_edges(const Listing& k, Index window, Crew crew) {
  const auto length = static_cast<int>(k.lengths[window]);
  const auto offers = static_cast<int>(2 * length + k.node_counts[window]);
  const Index first_node = 2 * window * k.window();
  const Index before = size_before(k, 1, window);
  const int* edges = k.edges.row(window);
  const int* links = k.links.row(window);
  const auto place_of = [&](int edge) {
    return before + total(offers, [&](int i) { return edges[i] < edge; });
  };

  for_all(crew, offers, [&](int offer) {
    const int edge = edges[offer];
    if (edge == Survey::kNoEdge) return;
    const int reverse = Survey::reverse(edge);
    const float weight = total(
        length, [&](int i) { return links[i] == edge || links[i] == reverse ? k.terms(window, i) : 0.0F; });
    const Index place = place_of(edge);
    k.neighbours[place] = first_node + Survey::to(edge);
    k.mirrors[place] = place_of(reverse);
    k.weights[place] = (edge == reverse ? 1 + weight : weight) *
                       (k.scales(window, Survey::from(edge)) * k.scales(window, Survey::to(edge)));
  });
  for_all(crew, offset_count(k, window), [&](int node) {
    k.offsets[first_node + node] = node < k.node_counts[window]
                                       ? place_of(Survey::pair(node, 0))
                                       : before + static_cast<Index>(k.sizes(1, window));
  });
}

WEIR_INLINE void compute(const Listing& k, Index window, Crew crew) {
  list_flows(k, window, 0, crew);
  list_flows(k, window, 1, crew);
  list_edges(k, window, crew);
}

inline void execute(Target, Stream stream, const BuildWindowGraphs& k) {
  const Index windows = k.lengths.size;
  const Index w = k.window();
  const Scratch<int> integers(stream, windows * 10 * w);
  const Scratch<float> floats(stream, windows * 3 * w);
  const Scratch<float> sizes(stream, 2 * windows);
  const Matrix<int> notes = integers.matrix(windows, 10 * w);
  const Matrix<float> sums = floats.matrix(windows, 3 * w);
  const Survey survey{k,
                      notes.column_range(0, 2 * w),
                      notes.column_range(2 * w, 2 * w),
                      notes.column_range(4 * w, w),
                      notes.column_range(5 * w, w),
                      notes.column_range(6 * w, 4 * w),
                      sums.column_range(0, w),
                      sums.column_range(w, 2 * w),
                      sizes.matrix(2, windows)};
  execute(Target{}, stream, survey);
  execute(Target{}, stream, Listing{survey});
}

WEIR_END_KERNELS

WEIR_KERNEL(BuildWindowGraphs)
