#include "models/baselines/baselines.h"

#include "models/layers/basic.h"

namespace weir {
namespace {

struct MlpOptions {
  Index width = 128;
  float dropout = 0.1F;
};

class MlpDetector : public Model {
 public:
  MlpDetector(const Module& module, const Problem& problem, const MlpOptions& options)
      : stem_(module / "stem", problem.code, options.width),
        head_(module / "head", {options.width, options.width, problem.classes, options.dropout}) {}

  BatchLayout layout() const override { return {}; }
  Tensor logits(const FlowBatch& batch) const override { return head_(relu(stem_(batch.positions))); }

 private:
  Stem stem_;
  Mlp head_;
};

}  // namespace

Recipe mlp_recipe(io::Settings& settings) {
  MlpOptions options;
  settings.read("width", options.width, {1, 8192}, "of both hidden layers");
  settings.read("dropout", options.dropout, {0, 0.99F}, "before the last layer");
  return {.training = {.focal_gamma = 0, .stem = StemTraining()},
          .build = [options](const Module& module, const Problem& problem) {
            return std::make_unique<MlpDetector>(module, problem, options);
          }};
}

}  // namespace weir
