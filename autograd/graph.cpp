#include "autograd/graph.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace weir {
namespace {

/// Without `values`, the members are the items themselves.
Segments group(const Tensor& keys, const Tensor& values, Index count) {
  const auto indices = [&](Index size) { return Tensor::empty(keys.stream(), {size}, DType::kIndex); };
  const Tensor offsets = indices(count + 1);
  const Tensor order = indices(keys.count());
  const Tensor members = values ? indices(keys.count()) : Tensor();
  run(keys.stream(), kernels::GroupByKey{keys.span<Index>(), values.span<Index>(), offsets.span<Index>(),
                                         order.span<Index>(), members.span<Index>()});
  return {offsets, values ? members : order, values ? order : Tensor(), keys.count()};
}

/// The smallest equal parts that no edge leaves, if they are worth a block each, and else the whole graph.
kernels::GraphParts find_parts(Index nodes, std::span<const Index> sources, std::span<const Index> targets) {
  constexpr Index kFewestNodes = 8;
  std::vector<Index> crossing(nodes + 1);  // edges between the nodes before this one and the rest
  std::vector<Index> arrived(nodes + 1);   // edges to the nodes before this one
  for (std::size_t edge = 0; edge < sources.size(); ++edge) {
    ++crossing[std::min(sources[edge], targets[edge]) + 1];
    --crossing[std::max(sources[edge], targets[edge]) + 1];
    ++arrived[targets[edge] + 1];
  }
  std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());
  std::partial_sum(arrived.begin(), arrived.end(), arrived.begin());
  for (Index size = kFewestNodes; size < nodes; ++size) {
    Index end = size;
    Index edges = 0;
    for (; end <= nodes && crossing[end] == 0; end += size)
      edges = std::max(edges, arrived[end] - arrived[end - size]);
    if (end == nodes + size) return {size, edges};
  }
  return {nodes, std::ssize(sources)};
}

}  // namespace

Groups Groups::by_key(const Tensor& keys, Index count) { return {keys, group(keys, {}, count)}; }

Groups Groups::from_offsets(Stream stream, std::span<const Index> offsets) {
  require(!offsets.empty() && offsets.front() == 0 && std::ranges::is_sorted(offsets),
          "offsets must ascend from 0");
  const Index count = std::ssize(offsets) - 1;
  std::vector<Index> keys;
  for (Index group = 0; group < count; ++group) keys.resize(offsets[group + 1], group);
  return by_key(Tensor::from(stream, keys), count);
}

Graph Graph::from_edges(Stream stream, Index nodes, std::span<const Index> sources,
                        std::span<const Index> targets, bool self_loops) {
  require(sources.size() == targets.size(), "there are ", sources.size(), " sources for ", targets.size(),
          " targets");
  std::vector<Index> from(sources.begin(), sources.end());
  std::vector<Index> to(targets.begin(), targets.end());
  std::vector<bool> has_loop(nodes);
  std::vector<Index> degrees(nodes + 1);
  for (std::size_t edge = 0; edge < from.size(); ++edge) {
    require(std::min(from[edge], to[edge]) >= 0 && std::max(from[edge], to[edge]) < nodes, "the edge ",
            from[edge], " -> ", to[edge], " leaves a graph of ", nodes, " nodes");
    if (from[edge] == to[edge]) has_loop[to[edge]] = true;
    ++degrees[from[edge]];
    ++degrees[to[edge]];
  }
  for (Index node = 0; self_loops && node < nodes; ++node) {
    if (has_loop[node]) continue;
    from.push_back(node);
    to.push_back(node);
  }
  const Tensor starts = Tensor::from(stream, from);
  const Tensor ends = Tensor::from(stream, to);
  Graph graph{group(ends, starts, nodes), group(starts, ends, nodes), find_parts(nodes, from, to)};
  graph.incoming.longest = graph.outgoing.longest = std::ranges::max(degrees) + 1;
  return graph;
}

Graph Graph::complete(Stream stream, Index count, Index size) {
  std::vector<Index> sources;
  std::vector<Index> targets;
  for (Index target = 0; target < count * size; ++target) {
    for (Index i = 0; i < size; ++i) {
      sources.push_back(target / size * size + i);
      targets.push_back(target);
    }
  }
  Graph graph = from_edges(stream, count * size, sources, targets);
  graph.incoming.edges = {};  // each edge is at its own place
  graph.parts = {size, size * size};
  return graph;
}

}  // namespace weir
