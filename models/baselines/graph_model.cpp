#include "models/baselines/graph_model.h"

#include <algorithm>

#include "models/scoring/scorer.h"

namespace weir {
namespace {

class GraphScorer : public Scorer {
 public:
  GraphScorer(const Detector& detector, const GraphModel& model, Index expected_flows)
      : Scorer(detector, std::clamp<Index>(expected_flows, 1, 2048)), model_(model) {}

 private:
  void fill(const EncodedFlows& flows, std::span<const Index> rows, Scores& scores) override {
    const Stream stream = detector().placement.stream;
    const auto code = [&](Places places) {
      const Matrix<const float> all{flows.positions.data(), flows.rows, flows.features()};
      return model_.code(pick_rows(all, places, [&](Index place) { return rows[place]; }).to(stream));
    };
    const auto classify = [&](Places places, const Tensor& x, const Tensor& embeddings) {
      judge(model_.classify(x, embeddings), places, scores);
    };
    // A CPU is fastest while a part stays in its cache, and a GPU needs more to be kept busy.
    model_.encoder().embed_all({stream, flows, rows, stream.is_cpu() ? 512 : 65536, code}, classify);
  }

  const GraphModel& model_;
};

}  // namespace

Tensor GraphModel::logits(const FlowBatch& batch) const {
  const Tensor x = code(batch.positions);
  const Tensor all = classify(x, encoder_->embed(x, batch));
  return all.view({all.rows(), 1, all.columns()});
}

std::unique_ptr<Scorer> GraphModel::new_scorer(const Detector& detector, Index expected_flows) const {
  return std::make_unique<GraphScorer>(detector, *this, expected_flows);
}

GraphOptions read_graph_options(io::Settings& settings, GraphOptions options) {
  settings.read("width", options.width, {1, 8192}, "of every layer");
  settings.read("layers", options.layers, {1, 4}, "of the graph encoder");
  return options;
}

}  // namespace weir
