// TabNet. Each decision step picks a few columns of a flow's code with a sparse mask, and transforms those.

#include <numbers>

#include "autograd/ops/sparsemax.h"
#include "models/baselines/baselines.h"
#include "models/layers/basic.h"
#include "models/layers/batch_norm.h"
#include "models/trifusion/trifusion.h"

namespace weir {
namespace {

struct Options {
  Index width = 32;  // N_d and N_a
  Index steps = 3;
  float relaxation = 1.3F;  // gamma
  float sparsity = 1e-3F;
};

/// A bias would cancel in the batch norm that follows.
const Parameter& weight_of(const Module& module, Index in, Index out) {
  return module.parameter("weight", {out, in}, xavier_uniform(in, out));
}

/// Always in fp32: the batch norms and masks magnify bf16's rounding until it drowns the gradients.
Tensor exact_linear(const Tensor& x, const Parameter& weight) { return linear(x, weight.value); }

/// Four blocks of a product, a batch norm and a gated linear unit. All steps share the first two weights.
class FeatureTransformer {
 public:
  FeatureTransformer(const Module& module, const std::vector<const Parameter*>& shared, Index width)
      : width_(width), weights_(shared) {
    for (Index i = 0; i < 4; ++i) {
      if (i >= std::ssize(shared)) weights_.push_back(&weight_of(module / to_text(i), width, 2 * width));
      norms_.emplace_back(module / to_text(i) / "norm", 2 * width);
    }
  }

  Tensor operator()(Tensor x, const RealRows& rows) const {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      const Tensor both = norms_[i](exact_linear(x, *weights_[i]), rows);
      const Tensor gated = slice(both, -1, 0, width_) * sigmoid(slice(both, -1, width_, width_));
      x = i == 0 ? gated : std::numbers::sqrt2_v<float> / 2 * (x + gated);
    }
    return x;
  }

 private:
  Index width_;
  std::vector<const Parameter*> weights_;
  std::vector<BatchNorm> norms_;
};

class TabNet : public Model {
 public:
  TabNet(const Module& module, const Problem& problem, const Options& options)
      : options_(options),
        code_(problem.code),
        input_norm_(module / "input_norm", code_.columns),
        shared_{&weight_of(module / "shared" / "0", code_.columns, 4 * options.width),
                &weight_of(module / "shared" / "1", 2 * options.width, 4 * options.width)},
        first_(module / "first", shared_, 2 * options.width),
        head_(module / "head", options.width, problem.classes) {
    for (Index i = 0; i < options.steps; ++i) {
      const Module step = module / "step" / to_text(i);
      steps_.push_back({weight_of(step / "attention", options.width, code_.columns),
                        {step / "attention" / "norm", code_.columns},
                        {step / "features", shared_, 2 * options.width}});
    }
  }

  BatchLayout layout() const override { return {.window = 1}; }
  Tensor logits(const FlowBatch& batch) const override {
    return forward(batch, RealRows(batch.lengths)).logits;
  }

  Tensor loss(const FlowBatch& batch, const ClassLoss& class_loss) const override {
    const RealRows rows(batch.lengths);
    const auto [verdicts, masks] = forward(batch, rows);
    const Tensor all = concat(masks);
    const Tensor entropy =
        (-1.0F / static_cast<float>(masks.size())) * sum(rows.mean(all * log(all + 1e-10F)));
    return class_loss(verdicts, batch.labels) + options_.sparsity * entropy;
  }

 private:
  struct Step {
    const Parameter& attention;
    BatchNorm attention_norm;
    FeatureTransformer features;
  };
  struct Output {
    Tensor logits;
    std::vector<Tensor> masks;  ///< [flows, the code's columns] for each step
  };

  Output forward(const FlowBatch& batch, const RealRows& rows) const {
    const Index width = options_.width;
    const Tensor x = input_norm_(build_code(batch.positions, code_), rows);
    Tensor hidden = first_(x, rows);  // the decision, then what the next step attends with
    Tensor prior = x.new_zeros({}) + 1;
    Tensor decision = x.new_zeros({});
    std::vector<Tensor> masks;
    for (const Step& step : steps_) {
      const Tensor scores =
          step.attention_norm(exact_linear(slice(hidden, -1, width, width), step.attention), rows);
      const Tensor mask = masks.emplace_back(sparsemax(prior * scores));
      prior = prior * (-1.0F * mask + options_.relaxation);
      hidden = step.features(mask * x, rows);
      decision = decision + relu(slice(hidden, -1, 0, width));
    }
    return {head_(decision.view({x.rows(), 1, width})), masks};
  }

  Options options_;
  CodeLayout code_;
  BatchNorm input_norm_;
  std::vector<const Parameter*> shared_;
  FeatureTransformer first_;
  std::vector<Step> steps_;
  Linear head_;
};

}  // namespace

Recipe tabnet_recipe(io::Settings& settings) {
  Options options;
  settings.read("width", options.width, {1, 2048}, "of the decision, and of the attention's input");
  settings.read("steps", options.steps, {1, 16}, "decision steps");
  settings.read("relaxation", options.relaxation, {1, 10}, "at 1, a column serves only one step");
  settings.read("sparsity", options.sparsity, {0, 10}, "weight of the masks' entropy");
  Recipe recipe = recipe_like<TabNet>(trifusion_recipe, options);
  recipe.training.learning_rate = 0.02F;  // its paper's
  return recipe;
}

}  // namespace weir
