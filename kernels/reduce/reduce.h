#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// out[i] = scale * the sum of the rows of in[i]. Long sums go in fixed blocks, and then over the blocks,
/// which keeps them accurate, parallel and the same on every run.
struct Sum {
  Matrices<const float> in;  ///< [count, rows, columns]
  Matrix<float> out;         ///< [count, columns]
  float scale = 1;
  Write write = Write::kAssign;

  void check() const {
    require(out.rows == in.count && out.columns == in.columns(), "cannot sum the rows of ", in, " into ",
            out);
  }
};

/// out[i] = the largest of the rows of in[i], column by column, or zeros if it has none.
struct Max {
  Matrices<const float> in;  ///< [count, rows, columns]
  Matrix<float> out;         ///< [count, columns]

  void check() const { Sum{in, out}.check(); }
  Grid work() const { return {out.rows, out.columns, in.rows() + 1}; }
};

/// Equal maxima share the gradient.
struct MaxBackward {
  Max forward;
  Matrix<const float> grad_out;
  Matrices<float> grad_in;

  void check() const {
    require(same_shape(grad_out, forward.out) && same_shape(grad_in, forward.in), "the gradients ", grad_out,
            " and ", grad_in, " do not fit ", forward.in);
  }
  Grid work() const { return forward.work(); }
};

/// to += the sum of the rows: the gradient of a bias.
inline Sum add_rows(Matrix<const float> rows, Span<float> to) {
  return {.in = {rows}, .out = {to.data, 1, to.size}, .write = Write::kAdd};
}

}  // namespace weir::kernels
