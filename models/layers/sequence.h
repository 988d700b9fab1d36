#pragma once

#include "models/layers/basic.h"

// Layers over [items, steps, width], where `lengths` says how many of each item's steps are real.

namespace weir {

/// Stacked bidirectional LSTM layers, with dropout between them. It gives 2 * hidden columns.
class BiLstm {
 public:
  struct Options {
    Index in;
    Index hidden;
    Index layers = 1;
    float dropout = 0;
  };

  BiLstm(const Module& module, const Options& options);

  Tensor operator()(Tensor x, const Tensor& lengths) const;

 private:
  struct Layer {
    Dropout dropout;
    const Parameter& input;
    const Parameter& recurrent;
    const Parameter& bias;
  };

  std::vector<Layer> layers_;
};

/// Pools the steps into [items, 1, in], weighing each by softmax(query . tanh(W step + b)).
class TemporalAttention {
 public:
  TemporalAttention(const Module& module, Index in, Index hidden);

  Tensor operator()(const Tensor& steps, const Tensor& lengths) const;

  /// [items, steps]: the weights, for items with no padding.
  Tensor weights(const Tensor& steps) const {
    return softmax(linear(tanh(project_(steps)), query_).view({steps.size(0), steps.size(1)}));
  }

 private:
  Linear project_;
  const Parameter& query_;
};

/// Multi-head attention of one query per item, [items, 1, query width], over its steps. It keeps that shape.
class CrossAttention {
 public:
  struct Options {
    Index query_width;
    Index step_width;
    Index heads;
    Index head_width;
  };

  CrossAttention(const Module& module, const Options& options);

  Tensor operator()(const Tensor& query, const Tensor& steps, const Tensor& lengths = {}) const;

 private:
  Options options_;
  Linear query_;
  const Parameter& key_;  // a key bias would cancel in the softmax, and a value bias is the output's
  const Parameter& value_;
  Linear output_;
};

}  // namespace weir
