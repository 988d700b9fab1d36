#pragma once

#include "autograd/parameters.h"
#include "kernels/matmul/linear.h"

// What the ops that contain a product share.

namespace weir {

/// Equal groups of columns, as matrices.
template <class T>
Matrices<T> column_groups(Matrix<T> x, Index groups) {
  const Index width = x.columns / groups;
  return {x.column_range(0, width), groups, width};
}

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
  kernels::Activation activation = kernels::Activation::kIdentity;
  mutable kernels::RoundedOperands rounded;  ///< so a backward must capture the projection after `forward`

  std::vector<Tensor> inputs() const;
  Tensor forward() const;

  /// Only an activation needs the forward's `out`.
  void backward(Backward& pass, const Tensor& grad_out, const Tensor& out = {}) const;
};

}  // namespace weir
