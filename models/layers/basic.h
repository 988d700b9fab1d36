#pragma once

#include "autograd/ops.h"
#include "autograd/parameters.h"

// Layers that are one op and its parameters.

namespace weir {

class Linear {
 public:
  Linear(const Module& module, Index in, Index out)
      : weight_(module.parameter("weight", {out, in}, xavier_uniform(in, out))),
        bias_(module.parameter("bias", {out}, constant(0))) {}

  Tensor operator()(const Tensor& x) const { return linear(x, weight_, bias_); }

  /// Over the columns of all the parts.
  Tensor operator()(const std::vector<Tensor>& parts, Activation activation = Activation::kIdentity) const {
    return linear(parts, weight_, bias_, activation);
  }

 private:
  const Parameter& weight_;
  const Parameter& bias_;
};

class LayerNorm {
 public:
  LayerNorm(const Module& module, Index width)
      : weight_(module.parameter("weight", {width}, constant(1))),
        bias_(module.parameter("bias", {width}, constant(0))) {}

  Tensor operator()(const Tensor& x) const { return layer_norm(x, weight_, bias_); }

 private:
  const Parameter& weight_;
  const Parameter& bias_;
};

/// It acts only in training, with a new mask each step.
class Dropout {
 public:
  Dropout(const Module& module, float rate) : model_(module.model()), key_(module.key()), rate_(rate) {}

  Tensor operator()(const Tensor& x) const {
    return model_.training ? dropout(x, rate_, key_, model_.step()) : x;
  }

 private:
  const Parameters& model_;
  RandomKey key_;
  float rate_;
};

/// A linear layer over the code that encoded flows stand for.
class Stem {
 public:
  Stem(const Module& module, const CodeLayout& code, Index width)
      : code_(code),
        weight_(module.parameter("weight", {code.columns, width}, xavier_uniform(code.columns, width))),
        bias_(module.parameter("bias", {width}, constant(0))) {}

  Tensor operator()(const Tensor& positions) const { return stem(positions, code_, weight_, bias_); }

 private:
  CodeLayout code_;
  const Parameter& weight_;
  const Parameter& bias_;
};

/// Linear, ReLU, dropout, Linear.
class Mlp {
 public:
  struct Options {
    Index in;
    Index hidden;
    Index out;
    float dropout = 0;
  };

  Mlp(const Module& module, const Options& options)
      : hidden_(module / "hidden", options.in, options.hidden),
        dropout_(module / "dropout", options.dropout),
        output_(module / "output", options.hidden, options.out) {}

  Tensor operator()(const std::vector<Tensor>& parts) const {
    return output_(dropout_(hidden_(parts, Activation::kRelu)));
  }
  Tensor operator()(const Tensor& x) const { return (*this)(std::vector{x}); }

 private:
  Linear hidden_;
  Dropout dropout_;
  Linear output_;
};

}  // namespace weir
