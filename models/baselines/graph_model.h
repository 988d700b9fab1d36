#pragma once

#include "models/baselines/baselines.h"
#include "models/baselines/graph_encoders.h"
#include "models/trifusion/trifusion.h"

namespace weir {

/// A model that embeds each flow by its place in a graph, and then classifies it. A training step uses the
/// graph of its batch, and a scorer that of all its flows.
class GraphModel : public Model {
 public:
  GraphModel(const Problem& problem, std::unique_ptr<const GraphEncoder> encoder)
      : code_(problem.code), encoder_(std::move(encoder)) {}

  BatchLayout layout() const final {
    return {.window = 1, .sampled_neighbours = encoder_->sampled_neighbours()};
  }
  Tensor logits(const FlowBatch& batch) const final;
  std::unique_ptr<Scorer> new_scorer(const Detector& detector, Index expected_flows) const final;

  Tensor code(const Tensor& positions) const { return build_code(positions, code_); }
  const GraphEncoder& encoder() const { return *encoder_; }

  /// [flows, the classes that a verdict can name]
  virtual Tensor classify(const Tensor& code, const Tensor& embeddings) const = 0;

 private:
  CodeLayout code_;
  std::unique_ptr<const GraphEncoder> encoder_;
};

/// `options`, changed by the settings that all such models have.
GraphOptions read_graph_options(io::Settings& settings, GraphOptions options = {});

}  // namespace weir
