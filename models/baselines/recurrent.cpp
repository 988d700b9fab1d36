// CNN-LSTM, and the BiLSTM with attention.

#include "models/baselines/window_model.h"
#include "models/layers/sequence.h"
#include "models/layers/step_mixing.h"

namespace weir {
namespace {

class CnnLstm {
 public:
  static constexpr bool kGraph = false;

  CnnLstm(const Module& module, const WindowOptions& options)
      : width_(2 * options.width),
        lstm_(module / "lstm", {options.width, options.width, options.layers, options.dropout}) {
    for (Index i = 0; i < options.layers; ++i)
      convolutions_.emplace_back(module / "convolution" / to_text(i), options.width, options.width);
  }

  Index width() const { return width_; }
  Tensor operator()(Tensor x, const FlowBatch& batch) const {
    for (const StepConv& convolution : convolutions_) x = convolution(x, batch.lengths);
    return lstm_(x, batch.lengths);
  }

 private:
  Index width_;
  std::vector<StepConv> convolutions_;
  BiLstm lstm_;
};

class BiLstmAttention {
 public:
  static constexpr bool kGraph = false;

  BiLstmAttention(const Module& module, const WindowOptions& options)
      : width_(4 * options.width),
        lstm_(module / "lstm", {options.width, options.width, options.layers, options.dropout}),
        attention_(module / "attention", 2 * options.width, options.width) {}

  Index width() const { return width_; }
  Tensor operator()(const Tensor& x, const FlowBatch& batch) const {
    const Tensor steps = lstm_(x, batch.lengths);
    return concat({steps, expand(attention_(steps, batch.lengths), steps.shape())});
  }

 private:
  Index width_;
  BiLstm lstm_;
  TemporalAttention attention_;
};

}  // namespace

Recipe cnn_lstm_recipe(io::Settings& settings) {
  return window_recipe<CnnLstm>(WindowOptions::read(settings));
}

Recipe bilstm_attention_recipe(io::Settings& settings) {
  return window_recipe<BiLstmAttention>(WindowOptions::read(settings));
}

}  // namespace weir
