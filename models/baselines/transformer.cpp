// The encoder of "Attention Is All You Need", with a flow for each token.

#include <cmath>

#include "models/baselines/window_model.h"
#include "models/layers/step_mixing.h"

namespace weir {
namespace {

/// [steps, width]: sines and cosines in turn, of ever longer waves.
Tensor position_code(Stream stream, Index steps, Index width) {
  std::vector<float> code;
  for (Index step = 0; step < steps; ++step) {
    for (Index column = 0; column < width; ++column) {
      const double angle =
          static_cast<double>(step) *
          std::pow(1e4, static_cast<double>(column % 2 - column) / static_cast<double>(width));
      code.push_back(static_cast<float>(column % 2 == 0 ? std::sin(angle) : std::cos(angle)));
    }
  }
  return Tensor::from(stream, {steps, width}, code);
}

class Transformer {
 public:
  static constexpr bool kGraph = false;

  Transformer(const Module& module, const WindowOptions& options)
      : positions_(position_code(module.model().stream(), options.window, options.width)) {
    for (Index i = 0; i < options.layers; ++i) {
      layers_.emplace_back(
          module / "layer" / to_text(i),
          TransformerLayer::Options{options.width, options.heads, 4 * options.width, options.dropout});
    }
  }

  Index width() const { return positions_.columns(); }
  Tensor operator()(const Tensor& flows, const FlowBatch& batch) const {
    Tensor x = std::sqrt(static_cast<float>(width())) * flows + positions_;
    for (const TransformerLayer& layer : layers_) x = layer(x, batch.lengths);
    return x;
  }

 private:
  Tensor positions_;
  std::vector<TransformerLayer> layers_;
};

}  // namespace

Recipe transformer_recipe(io::Settings& settings) {
  WindowOptions options = WindowOptions::read(settings);
  options.read_heads(settings);
  return window_recipe<Transformer>(options);
}

}  // namespace weir
