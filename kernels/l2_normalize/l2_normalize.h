#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// Scales each row to length 1. A row of zeros stays as it is.
struct L2Normalize {
  Matrix<const float> x;
  Matrix<float> out;
  Span<float> scales;  ///< [rows]: what each row was multiplied by

  void check() const {
    require(same_shape(x, out) && scales.size == x.rows, "cannot normalise ", x, " into ", out, " and ",
            scales);
  }
  Tasks work() const { return {x.rows, 2 * x.columns}; }
};

/// grad_x = scale * (grad_out - out * (out . grad_out))
struct L2NormalizeBackward {
  L2Normalize forward;
  Matrix<const float> grad_out;
  Matrix<float> grad_x;
  Write write;

  void check() const {
    require(same_shape(grad_out, forward.out) && same_shape(grad_x, forward.out), "the gradients ", grad_out,
            " and ", grad_x, " do not fit ", forward.out);
  }
  Tasks work() const { return forward.work(); }
};

}  // namespace weir::kernels
