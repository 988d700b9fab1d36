#include "models/trifusion/whole_graph_scorer.h"

#include <algorithm>
#include <numeric>

#include "models/trifusion/parted_graph.h"

namespace weir {
namespace {

/// A CPU is fastest while a part stays in its cache, and a GPU needs more to be kept busy.
Index usual_part_size(const Detector& detector) { return detector.placement.stream.is_cpu() ? 192 : 65536; }

}  // namespace

WholeGraphScorer::WholeGraphScorer(const Detector& detector, const TriFusion& model, Index part_size)
    : Scorer(detector, 2048),
      model_(model),
      part_size_(part_size > 0 ? part_size : usual_part_size(detector)) {}

Tensor WholeGraphScorer::code(const EncodedFlows& flows, std::span<const Index> rows,
                              std::span<const Index> places) const {
  const Tensor positions = Tensor::empty(Stream(), {std::ssize(places), flows.features()});
  const Matrix<float> picked = positions.matrix();
  parallel_for(picked.rows, grain_for(picked.columns), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) __builtin_prefetch(flows.row(rows[places[i]]).data());
    for (Index i = begin; i < end; ++i) std::ranges::copy(flows.row(rows[places[i]]), picked.row(i));
  });
  return model_.code(positions.to(detector().placement.stream));
}

// Each layer takes one pass, which computes the layers below it again, and the verdicts take one more.
void WholeGraphScorer::encode_in_passes(const EncodedFlows& flows, std::span<const Index> rows,
                                        const Judge& judge) const {
  const PartedGraph graph(detector().placement.stream, flows, rows, part_size_);
  const std::vector<SageConv>& layers = model_.graph_layers();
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
    judge(part.places, x, layers.empty() ? Tensor() : through_known_layers(part, x));
  });
}

// A flow's output needs those of its sampled neighbours a layer below, and so on down to their codes.
void WholeGraphScorer::encode_from_samples(const EncodedFlows& flows, std::span<const Index> rows,
                                           const Judge& judge) const {
  const BatchLayout layout = model_.layout();
  const Index count = layout.sampled_neighbours;
  const NeighbourSampler sampler(flows, samples_of(rows), layout.sample_key);

  const std::function<Tensor(std::span<const Index>, std::size_t)> output = [&](std::span<const Index> places,
                                                                                std::size_t layers) {
    if (layers == 0) return code(flows, rows, places);
    std::vector<Index> drawn(places.size() * count);
    std::vector<Index> counts(places.size());
    for (std::size_t i = 0; i < places.size(); ++i)
      counts[i] = sampler.draw(places[i], std::span(drawn).subspan(i * count, count));
    const SageConv& layer = model_.graph_layers()[layers - 1];
    const Tensor summary =
        layer.read_sample(output(drawn, layers - 1), Tensor::from(detector().placement.stream, counts));
    return layer.update(output(places, layers - 1), summary);
  };

  const Index step = ceil_div(std::max<Index>(part_size_, 4096), count * count);
  for (Index first = 0; first < std::ssize(rows); first += step) {
    std::vector<Index> places(std::min(step, std::ssize(rows) - first));
    std::iota(places.begin(), places.end(), first);
    judge(places, output(places, 0), output(places, model_.graph_layers().size()));
  }
}

void WholeGraphScorer::fill(const EncodedFlows& flows, std::span<const Index> rows, Scores& scores) {
  const Tensor anchors = model_.anchors();
  const Index trained = detector().classes.size();
  const Judge judge = [&](std::span<const Index> places, const Tensor& x, const Tensor& structure) {
    const Tensor probabilities =
        model_.probabilities(model_.similarities(x, structure, anchors)).to(Stream());
    const Matrix<const float> all = probabilities.matrix();
    parallel_for(all.rows, grain_for(all.columns), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        scores.verdicts[places[i]] = model_.verdict(std::span(all.row(i), all.columns));
        std::copy_n(all.row(i), trained, &scores.probabilities[places[i] * trained]);
      }
    });
  };
  model_.layout().sampled_neighbours > 0 ? encode_from_samples(flows, rows, judge)
                                         : encode_in_passes(flows, rows, judge);
}

}  // namespace weir
