#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// The softmax of each row. Padding rows give zeros.
struct Softmax {
  Matrices<const float> logits;
  Span<const Index> row_counts;  ///< [count], optional: how many rows of each matrix are real
  Matrices<float> out;

  void check() const {
    require(same_shape(logits, out), "softmax cannot map ", logits, " to ", out);
    require(!row_counts || row_counts.size == out.count, "the counts ", row_counts, " do not fit ", logits);
  }
  Tasks work() const { return {out.count * out.rows(), 4 * out.columns()}; }
};

/// grad_logits += out * (grad_out - the row's sum of out * grad_out)
struct SoftmaxBackward {
  Matrix<const float> out;
  Matrix<const float> grad_out;
  Matrix<float> grad_logits;

  void check() const {
    require(same_shape(out, grad_out) && same_shape(out, grad_logits), "the gradients ", grad_out, " and ",
            grad_logits, " do not fit ", out);
  }
  Tasks work() const { return {out.rows, 2 * out.columns}; }
};

}  // namespace weir::kernels
