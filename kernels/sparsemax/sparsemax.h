#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// The nearest probabilities to each row: max(logits - tau, 0), with the tau that makes the row sum to 1.
struct Sparsemax {
  Matrix<const float> logits;
  Matrix<float> out;

  void check() const { require(same_shape(logits, out), "sparsemax cannot map ", logits, " to ", out); }
  Tasks work() const { return {out.rows, 12 * out.columns}; }
};

/// Where out is above 0, grad_logits += grad_out - its mean over those columns.
struct SparsemaxBackward {
  Matrix<const float> out;
  Matrix<const float> grad_out;
  Matrix<float> grad_logits;

  void check() const {
    require(same_shape(out, grad_out) && same_shape(out, grad_logits), "the gradients ", grad_out, " and ",
            grad_logits, " do not fit ", out);
  }
  Tasks work() const { return {out.rows, 3 * out.columns}; }
};

}  // namespace weir::kernels
