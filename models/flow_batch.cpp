#include "models/flow_batch.h"

#include <algorithm>

namespace weir {

FlowBatch::FlowBatch(Stream stream, const BatchLayout& layout, Index windows, Index features)
    : stream_(stream),
      layout_(layout),
      host_({.windows = windows, .window = layout.window, .features = features, .graph = layout.graph}),
      keys_(capacity()),
      drawn_(capacity() * layout.sampled_neighbours),
      drawn_counts_(capacity()) {
  positions = mirror(host_.positions).view({windows, layout.window, features});
  labels = mirror(host_.labels);
  attack_labels = mirror(host_.attack_labels);
  lengths = mirror(host_.lengths);
  window_weights = mirror(host_.window_weights);
  window_labels = mirror(host_.window_labels);
  for (const Index clusters : layout.cluster_counts)
    cluster_graphs.push_back(Graph::complete(stream, windows, clusters));
  for (int side = 0; layout.relation && side < 3; ++side) relation_keys[side] = mirror(keys_.keys[side]);
  if (layout.sampled_neighbours > 0) {
    neighbours = mirror(drawn_);
    neighbour_counts = mirror(drawn_counts_);
  }
  if (!layout.graph) return;

  const WindowGraph& graph = *host_.graph;
  const auto groups = [&](const FlowGrouping& flows) {
    return Groups{
        mirror(flows.keys),
        {.offsets = mirror(flows.offsets), .members = mirror(flows.members), .longest = layout.window}};
  };
  // The adjacency is symmetric, so from its other end only the numbers of the edges differ.
  const Segments incoming{.offsets = mirror(graph.adjacency.offsets),
                          .members = mirror(graph.adjacency.neighbours),
                          .longest = layout.window + 1};
  Segments outgoing = incoming;
  outgoing.edges = mirror(graph.adjacency.mirrors);
  graphs = {.batch = {{incoming, outgoing, {2 * layout.window, 4 * layout.window}},
                      mirror(graph.adjacency.weights),
                      mirror(graph.node_counts)},
            .sources = groups(graph.sources),
            .destinations = groups(graph.destinations),
            .degrees = mirror(graph.degrees).view({incoming.count(), 2})};
}

Tensor FlowBatch::mirror(const std::vector<float>& values) {
  return floats_.emplace_back(Tensor::from(stream_, {std::ssize(values)}, values), values).first;
}

Tensor FlowBatch::mirror(const std::vector<Index>& values) {
  return indices_.emplace_back(Tensor::from(stream_, values), values).first;
}

void FlowBatch::load(const EncodedFlows& flows, std::span<const Sample> samples) {
  host_.fill(flows, samples);
  if (layout_.relation) {
    keys_.fill(flows, samples);
    keys_.mark_lone_flows();
  }
  if (const Index count = layout_.sampled_neighbours; count > 0) {
    const NeighbourSampler sampler(flows, samples, layout_.sample_key);
    std::ranges::fill(drawn_, kNone);
    std::ranges::fill(drawn_counts_, 0);
    for (Index flow = 0; flow < std::ssize(samples); ++flow)
      drawn_counts_[flow] = sampler.draw(flow, std::span(drawn_).subspan(flow * count, count));
  }
  for (const auto& [tensor, values] : floats_) tensor.upload(values);
  for (const auto& [tensor, values] : indices_) tensor.upload(values);
}

}  // namespace weir
