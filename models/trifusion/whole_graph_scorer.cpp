#include "models/trifusion/whole_graph_scorer.h"

#include <algorithm>

#include "models/features/runs.h"
#include "models/trifusion/parted_graph.h"

namespace weir {

void WholeGraphScorer::encode(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) {
  model().layout().sampled_neighbours > 0 ? encode_from_samples(flows, rows, judge)
                                          : encode_in_passes(flows, rows, judge);
}

void WholeGraphScorer::encode_in_passes(const EncodedFlows& flows, std::span<const Index> rows,
                                        const Judge& judge) const {
  const std::vector<SageConv>& layers = model().graph_layers();
  const auto code_of = [&](std::span<const Index> places) { return code(flows, rows, places); };
  const auto message = [](std::size_t, const Tensor& x) { return x; };
  const auto update = [&](std::size_t i, const Tensor& x, const Tensor& summary) {
    return layers[i].update(x, summary);
  };
  const auto halves = [&](const PartedGraph::Part&) { return PartedGraph::Halves{message, update}; };
  const PartedGraph graph(detector().placement.stream, flows, rows, part_size());
  graph.encode({layers.size(), layers.front().reduce(), code_of, halves}, judge);
}

void WholeGraphScorer::encode_from_samples(const EncodedFlows& flows, std::span<const Index> rows,
                                           const Judge& judge) const {
  const Index count = model().layout().sampled_neighbours;
  const NeighbourSampler sampler =
      model().sampler(endpoints_of(flows.sources, rows), endpoints_of(flows.destinations, rows));
  const std::vector<SageConv>& layers = model().graph_layers();
  const auto code_of = [&](std::span<const Index> places) { return code(flows, rows, places); };
  const auto layer = [&](std::size_t i, const Tensor& own, const Tensor& neighbours, const Tensor& counts) {
    return layers[i].update(own, layers[i].read_sample(neighbours, counts.to(own.stream())));
  };
  const Index step = ceil_div(std::max<Index>(part_size(), 4096), count * count);
  for_each_run(0, std::ssize(rows), step, [&](std::span<const Index> places) {
    judge(places, code_of(places), sampler.through_layers(places, layers.size(), code_of, layer));
  });
}

}  // namespace weir
