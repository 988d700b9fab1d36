#include "bench/edges.h"

#include <algorithm>
#include <numeric>

#include "bench/suite.h"

namespace weir::bench {
namespace {

struct Edge {
  Index source;
  Index target;
};

/// The edges `edge(0)` to `edge(count - 1)`.
Edges sorted(Index nodes, Index count, const std::function<Edge(Index)>& edge) {
  std::vector<Index> starts(nodes + 2);
  for (Index i = 0; i < count; ++i) ++starts[edge(i).target + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Index> sources(count);
  for (Index i = 0; i < count; ++i) {
    const auto [source, target] = edge(i);
    sources[starts[target + 1]++] = source;
  }
  Edges edges{.offsets = {0}, .real = nodes};
  edges.sources.reserve(count);
  edges.targets.reserve(count);
  for (Index node = 0; node < nodes; ++node) {
    const auto first = sources.begin() + starts[node];
    const auto last = sources.begin() + starts[node + 1];
    std::sort(first, last);
    std::unique_copy(first, last, std::back_inserter(edges.sources));
    edges.targets.resize(edges.count(), node);
    edges.offsets.push_back(edges.count());
  }
  return edges;
}

Edges in_graphs(Edges edges, Index graphs, Index real) {
  edges.graphs = graphs;
  edges.real = real;
  return edges;
}

Index hosts_of(Index window) { return std::max<Index>(21 * window / 32, 2); }

/// The nodes of a flow. Sources and destinations are in the ratio 2 to 5.
Edge ends_of(Index flow, Index window) {
  const Index hosts = hosts_of(window);
  const Index senders = std::max<Index>(2 * hosts / 7, 1);
  const Index first = flow / window * 2 * window;
  return {first + RandomKey(1).below(senders, flow),
          first + senders + RandomKey(2).below(hosts - senders, flow)};
}

}  // namespace

Graph Edges::graph(Stream stream) const {
  if (real_nodes() == nodes() && count() == nodes() * real) return Graph::complete(stream, graphs, real);
  return Graph::from_edges(stream, nodes(), sources, targets);
}

Tensor Edges::upstream(Index width) const {
  Tensor gradients = random_tensor("upstream", {nodes(), width});
  const Index room = nodes() / graphs;
  for (Index graph = 0; real < room && graph < graphs; ++graph)
    gradients.row_range(graph * room + real, room - real).set_zero();
  return gradients;
}

Edges Edges::windows(Index graphs, Index window) {
  const Index flows = graphs * window;
  const Index hosts = hosts_of(window);
  const auto edge = [&](Index i) -> Edge {
    if (i < flows) return ends_of(i, window);
    if (i < 2 * flows) return {ends_of(i - flows, window).target, ends_of(i - flows, window).source};
    const Index node = (i - 2 * flows) / hosts * 2 * window + (i - 2 * flows) % hosts;
    return {node, node};
  };
  return in_graphs(sorted(2 * flows, 2 * flows + graphs * hosts, edge), graphs, hosts);
}

Edges Edges::flows_by_source(Index graphs, Index window) {
  const auto edge = [&](Index flow) { return Edge{flow, ends_of(flow, window).source}; };
  return in_graphs(sorted(2 * graphs * window, graphs * window, edge), graphs, hosts_of(window));
}

Edges Edges::complete(Index graphs, Index nodes) {
  const auto edge = [&](Index i) { return Edge{i / (nodes * nodes) * nodes + i % nodes, i / nodes}; };
  return in_graphs(sorted(graphs * nodes, graphs * nodes * nodes, edge), graphs, nodes);
}

Edges Edges::random(Index nodes, Index count, bool power_law) {
  const auto end = [&](RandomKey key, Index i) {
    const double uniform = key.bits(i) * 0x1p-32;
    const auto rank =
        static_cast<Index>((power_law ? uniform * uniform * uniform : uniform) * static_cast<double>(nodes));
    return rank * 2'147'483'647 % nodes;  // a prime scatters the busy nodes
  };
  return sorted(nodes, count, [&](Index i) { return Edge{end(RandomKey(1), i), end(RandomKey(2), i)}; });
}

Edges Edges::rows_by_key(Index rows, Index segments) {
  return sorted(segments, rows, [&](Index row) { return Edge{row, RandomKey(1).below(segments, row)}; });
}

Tensor as_floats(std::span<const Index> indices) {
  require(std::ranges::all_of(indices, [](Index index) { return index <= 1 << 24; }),
          "the PyTorch peers take at most ", 1 << 24, " rows");
  return Tensor::from(Stream(), {std::ssize(indices)}, std::vector<float>(indices.begin(), indices.end()));
}

}  // namespace weir::bench
