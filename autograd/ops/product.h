#pragma once

#include "autograd/parameters.h"

// What the ops that contain a product share.

namespace weir {

/// How a product reads a tensor, and so also its gradient.
struct Reading {
  Index groups = 0;  ///< if given, the matrices are equal groups of columns, and not the last two dimensions
  bool transposed = false;

  Matrices<float> matrices(const Tensor& x) const;
  kernels::Operand operator()(const Tensor& x) const { return {matrices(x), transposed}; }
};

/// A linear layer over the columns of several tensors. An op that has one lists `inputs()` first.
struct Projection {
  std::vector<Tensor> parts;
  Weight weight;
  Tensor bias;

  std::vector<Tensor> inputs() const;
  Tensor forward(kernels::Activation activation = kernels::Activation::kIdentity) const;

  /// From the gradient before the activation.
  void backward(Backward& pass, const Tensor& grad_out) const;
};

}  // namespace weir
