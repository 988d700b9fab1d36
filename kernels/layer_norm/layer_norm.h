#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// out = (x - mean) / sqrt(variance + epsilon) * weight + bias, over each row.
struct LayerNorm {
  Matrix<const float> x;     ///< [rows, width]
  Span<const float> weight;  ///< [width]
  Span<const float> bias;    ///< [width]
  float epsilon;
  Matrix<float> out;      ///< [rows, width]
  Matrix<float> moments;  ///< [rows, 2]: the mean, and 1 / sqrt(variance + epsilon)

  void check() const {
    require(weight.size == x.columns && bias.size == x.columns, "layer norm of ", x,
            " cannot use the weight ", weight, " and the bias ", bias);
    require(same_shape(x, out) && moments.rows == x.rows && moments.columns == 2, "layer norm of ", x,
            " does not fit ", out, " and ", moments);
  }
  Tasks work() const { return {x.rows, 3 * x.columns}; }
};

struct LayerNormBackward {
  LayerNorm forward;
  Matrix<const float> grad_out;
  Matrix<float> grad_x;        ///< optional
  Matrix<float> weight_terms;  ///< [rows, width], overwritten: its rows sum to the weight's gradient
  Write write = Write::kAdd;

  void check() const {
    require(same_shape(grad_out, forward.x) && same_shape(weight_terms, forward.x) &&
                (!grad_x || same_shape(grad_x, forward.x)),
            "the gradients ", grad_out, ", ", grad_x, " and ", weight_terms, " do not fit ", forward.x);
  }
  Tasks work() const { return forward.work(); }
};

}  // namespace weir::kernels
