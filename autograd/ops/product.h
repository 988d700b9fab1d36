#pragma once

#include "autograd/tape.h"
#include "kernels/matmul/matmul.h"

// What the ops that contain a product share.

namespace weir {

/// How a product reads a tensor, and so also its gradient.
struct Reading {
  Index groups = 0;  ///< if given, the matrices are equal groups of columns, and not the last two dimensions
  bool transposed = false;

  Matrices<float> matrices(const Tensor& x) const;
  kernels::Operand operator()(const Tensor& x) const { return {matrices(x), transposed}; }
};

/// out = a b + bias, as the op's inputs 0, 1 and 2.
struct Product {
  Tensor a;
  Reading read_a;
  Tensor b;
  Reading read_b;
  Reading read_out;
  Precision precision;

  void forward(const Tensor& out, const Tensor& bias, kernels::PackedWeight* packed_b) const;
  void backward(Backward& pass, const Tensor& grad_out) const;

  /// x weight'
  static Product linear(const Tensor& x, const Tensor& weight, Precision precision);
};

}  // namespace weir
