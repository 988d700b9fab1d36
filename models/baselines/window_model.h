#pragma once

#include "models/baselines/baselines.h"
#include "models/hgat_lstm/hgat_lstm.h"
#include "models/layers/basic.h"

namespace weir {

struct WindowOptions {
  Index window = 32;
  Index width = 128;
  Index layers = 2;
  float dropout = 0.1F;
  Index heads = 4;

  static WindowOptions read(io::Settings& settings) {
    WindowOptions options;
    settings.read("window", options.window, {1, 1024}, "flows per window");
    settings.read("width", options.width, {1, 8192}, "of every layer, and of each direction of one");
    settings.read("layers", options.layers, {1, 16}, "of each kind");
    settings.read("dropout", options.dropout, {0, 0.99F}, "between layers and in the classifier");
    return options;
  }

  /// For a model that has them.
  void read_heads(io::Settings& settings) {
    settings.read("heads", heads, {1, 64}, "of each attention layer");
    require<UsageError>(width % heads == 0, "the width ", width, " is no multiple of the ", heads, " heads");
  }
};

/// HGAT-LSTM's stem, an `Encoder` of each window, and a classifier of each flow. An encoder maps
/// [B, W, width] to [B, W, its `width()`], and says with `kGraph` whether it reads the window's graph.
template <class Encoder>
class WindowModel : public Model {
 public:
  WindowModel(const Module& module, const Problem& problem, const WindowOptions& options)
      : window_(options.window),
        stem_(module / "stem", problem.code, options.width),
        encoder_(module, options),
        head_(module / "head", {encoder_.width(), options.width, problem.classes, options.dropout}) {}

  BatchLayout layout() const override { return {.window = window_, .graph = Encoder::kGraph}; }
  Tensor logits(const FlowBatch& batch) const override {
    return head_(encoder_(relu(stem_(batch.positions)), batch));
  }

 private:
  Index window_;
  Stem stem_;
  Encoder encoder_;
  Mlp head_;
};

template <class Encoder>
Recipe window_recipe(const WindowOptions& options) {
  return recipe_like<WindowModel<Encoder>>(hgat_lstm_recipe, options);
}

}  // namespace weir
