#pragma once

#include "models/layers/basic.h"

// More layers over [items, steps, width], composed from general ops. `lengths` says how many of each item's
// steps are real, and padding changes no real step's result.

namespace weir {

/// A convolution over each step and its two neighbours, with zeros beyond the ends, and a ReLU.
class StepConv {
 public:
  /// Its weight is [out, 3 * in]: for the step before, the step itself, and the step after.
  StepConv(const Module& module, Index in, Index out) : linear_(module, 3 * in, out) {}

  Tensor operator()(const Tensor& x, const Tensor& lengths) const;

 private:
  Linear linear_;
};

/// One bidirectional GRU layer, with gates in PyTorch's order. It gives 2 * hidden columns.
class BiGru {
 public:
  BiGru(const Module& module, Index in, Index hidden);

  Tensor operator()(const Tensor& x, const Tensor& lengths) const;

 private:
  struct Direction {
    Linear input;
    Linear recurrent;
    bool reverse;
  };

  Tensor run(const Direction& direction, const Tensor& x, const Tensor& mask) const;

  Index hidden_;
  Direction forward_;
  Direction reverse_;
};

/// As PyTorch's `TransformerEncoderLayer`: self-attention and a feed-forward net, each with a layer norm
/// after its residual sum. Attention weights get no dropout.
class TransformerLayer {
 public:
  struct Options {
    Index width;  ///< a multiple of `heads`
    Index heads;
    Index hidden;
    float dropout = 0;
  };

  TransformerLayer(const Module& module, const Options& options);

  Tensor operator()(const Tensor& x, const Tensor& lengths) const;

 private:
  Tensor attend(const Tensor& x, const Tensor& lengths) const;

  Options options_;
  Linear in_projection_;
  Linear out_projection_;
  Dropout attention_dropout_;
  LayerNorm attention_norm_;
  Mlp feed_forward_;
  Dropout feed_forward_dropout_;
  LayerNorm feed_forward_norm_;
};

}  // namespace weir
