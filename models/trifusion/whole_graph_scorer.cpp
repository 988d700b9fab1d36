#include "models/trifusion/whole_graph_scorer.h"

#include <algorithm>

#include "models/features/runs.h"
#include "models/trifusion/parted_graph.h"

namespace weir {

void WholeGraphScorer::encode(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) {
  model().layout().sampled_neighbours > 0 ? encode_from_samples(flows, rows, judge)
                                          : encode_in_passes(flows, rows, judge);
}

// Each layer takes one pass, which computes the layers below it again, and the verdicts take one more.
void WholeGraphScorer::encode_in_passes(const EncodedFlows& flows, std::span<const Index> rows,
                                        const Judge& judge) const {
  const PartedGraph graph(detector().placement.stream, flows, rows, part_size());
  const std::vector<SageConv>& layers = model().graph_layers();
  std::vector<PartedGraph::Tables> tables;
  const auto through_known_layers = [&](const PartedGraph::Part& part, Tensor x) {
    for (std::size_t i = 0; i < tables.size(); ++i)
      x = layers[i].update(x, graph.aggregate(part, x, tables[i], layers[i].reduce()));
    return x;
  };
  for (const SageConv& layer : layers) {
    tables.push_back(graph.summarize(
        [&](const PartedGraph::Part& part) {
          return through_known_layers(part, code(flows, rows, part.places));
        },
        layer.reduce()));
  }
  graph.for_each_part([&](const PartedGraph::Part& part) {
    const Tensor x = code(flows, rows, part.places);
    judge(part.places, x, through_known_layers(part, x));
  });
}

// A flow's output needs those of its sampled neighbours a layer below, and so on down to their codes.
void WholeGraphScorer::encode_from_samples(const EncodedFlows& flows, std::span<const Index> rows,
                                           const Judge& judge) const {
  const Index count = model().layout().sampled_neighbours;
  const NeighbourSampler sampler =
      model().sampler(endpoints_of(flows.sources, rows), endpoints_of(flows.destinations, rows));

  const std::function<Tensor(std::span<const Index>, std::size_t)> output = [&](std::span<const Index> places,
                                                                                std::size_t layers) {
    if (layers == 0) return code(flows, rows, places);
    const auto [drawn, counts] = sampler.draw(Tensor::from(Stream(), places));
    const SageConv& layer = model().graph_layers()[layers - 1];
    const Tensor summary = layer.read_sample(output(drawn.to_vector<Index>(), layers - 1),
                                             counts.to(detector().placement.stream));
    return layer.update(output(places, layers - 1), summary);
  };

  const Index step = ceil_div(std::max<Index>(part_size(), 4096), count * count);
  for_each_run(0, std::ssize(rows), step, [&](std::span<const Index> places) {
    judge(places, output(places, 0), output(places, model().graph_layers().size()));
  });
}

}  // namespace weir
