#include "models/flow_batch.h"

#include "kernels/batch/window_graphs.h"

namespace weir {
namespace {

Shape batch_shape(Index windows, Index window, Index features) {
  require<UsageError>(windows > 0 && window > 0, "a batch needs at least one window of one flow, not ",
                      windows, " of ", window);
  return {windows, window, features};
}

WindowGraphs empty_graphs(Stream stream, Index windows, Index window) {
  const Index flows = windows * window;
  const auto indices = [&](Index size) { return Tensor::zeros(stream, {size}, DType::kIndex); };
  const auto groups = [&] {
    return Groups{indices(flows),
                  {.offsets = indices(2 * flows + 1), .members = indices(flows), .longest = window}};
  };
  // The adjacency is symmetric, so from its other end only the numbers of the edges differ.
  const Segments incoming{
      .offsets = indices(2 * flows + 1), .members = indices(4 * flows), .longest = window + 1};
  Segments outgoing = incoming;
  outgoing.edges = indices(4 * flows);
  return {.batch = {{incoming, outgoing, {2 * window, 4 * window}},
                    Tensor::zeros(stream, {4 * flows}),
                    indices(windows)},
          .sources = groups(),
          .destinations = groups(),
          .degrees = Tensor::zeros(stream, {2 * flows, 2})};
}

kernels::BuildWindowGraphs::Grouping grouping(const Groups& groups) {
  return {groups.keys.span<Index>(), groups.rows.offsets.span<Index>(), groups.rows.members.span<Index>()};
}

}  // namespace

FlowBatch::FlowBatch(Stream stream, const BatchLayout& layout, Index windows, Index features)
    : positions(Tensor::empty(stream, batch_shape(windows, layout.window, features))),
      volumes(Tensor::empty(stream, {capacity()})),
      window_weights(Tensor::empty(stream, {windows})),
      feed(stream, capacity(), features) {
  for (Tensor* per_flow : {&labels, &attack_labels, &sources, &destinations, &protocols})
    *per_flow = Tensor::empty(stream, {capacity()}, DType::kIndex);
  for (Tensor* per_window : {&lengths, &window_labels})
    *per_window = Tensor::empty(stream, {windows}, DType::kIndex);
  if (layout.graph) graphs = empty_graphs(stream, windows, layout.window);
  for (const Index clusters : layout.cluster_counts)
    cluster_graphs.push_back(Graph::complete(stream, windows, clusters));
}

void FlowBatch::take() {
  run(positions.stream(), kernels::TakeFlows{.queue = feed.queue(),
                                             .positions = positions.matrix(),
                                             .labels = labels.span<Index>(),
                                             .attack_labels = attack_labels.span<Index>(),
                                             .sources = sources.span<Index>(),
                                             .destinations = destinations.span<Index>(),
                                             .protocols = protocols.span<Index>(),
                                             .volumes = volumes.span(),
                                             .lengths = lengths.span<Index>(),
                                             .window_labels = window_labels.span<Index>(),
                                             .window_weights = window_weights.span()});
  if (!graphs) return;
  const Graph& graph = graphs->batch.graph;
  run(positions.stream(), kernels::BuildWindowGraphs{.lengths = lengths.span<Index>(),
                                                     .sources = sources.span<Index>(),
                                                     .destinations = destinations.span<Index>(),
                                                     .protocols = protocols.span<Index>(),
                                                     .volumes = volumes.span(),
                                                     .node_counts = graphs->batch.node_counts.span<Index>(),
                                                     .leaving = grouping(graphs->sources),
                                                     .arriving = grouping(graphs->destinations),
                                                     .degrees = graphs->degrees.matrix(),
                                                     .offsets = graph.incoming.offsets.span<Index>(),
                                                     .neighbours = graph.incoming.members.span<Index>(),
                                                     .mirrors = graph.outgoing.edges.span<Index>(),
                                                     .weights = graphs->batch.weights.span()});
}

void FlowBatch::load(const EncodedFlows& flows, std::span<const Sample> samples) {
  require(std::ssize(samples) <= capacity(), "a batch for ", capacity(), " flows was given ", samples.size());
  feed.start(flows, samples);
  feed.next();
  take();
}

}  // namespace weir
