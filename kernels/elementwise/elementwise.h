#pragma once

#include "engine/random.h"
#include "engine/shape.h"
#include "kernels/kernel.h"

namespace weir::kernels {

/// An input stretched to the shape of an output, by NumPy's rule.
class Broadcast {
 public:
  Broadcast(Matrix<const float> plain) : source_(plain), rows_(plain.rows), columns_(plain.columns) {}
  Broadcast(Matrix<float> plain) : Broadcast(Matrix<const float>(plain)) {}

  /// `source` holds the rows of a tensor of shape `from`.
  Broadcast(Matrix<const float> source, const Shape& from, const Shape& to);

  /// The source's row for a row of the output.
  WEIR_ANYWHERE const float* row(Index r) const {
    if (source_.rows == rows_) return source_.row(r);
    const Index outer = r / sizes_[0];
    return source_.row(r % sizes_[0] * steps_[0] + outer % sizes_[1] * steps_[1] +
                       outer / sizes_[1] * steps_[2]);
  }

  /// Whether a row is one number, repeated.
  WEIR_ANYWHERE bool repeats() const { return source_.columns != columns_; }

  void check_fills(Matrix<float> out) const;

 private:
  Matrix<const float> source_;
  Index rows_;
  Index columns_;
  Index sizes_[3] = {1, 1, 1};  // of the output's row dimensions, innermost first
  Index steps_[3] = {};         // source rows per step along each; 0 where it stretches
};

/// to = scale * from, or to += scale * from.
struct Copy {
  Broadcast from;
  Matrix<float> to;
  float scale = 1;
  Write write = Write::kAssign;

  void check() const { from.check_fills(to); }
  Grid work() const { return {to.rows, to.columns}; }
};

struct Add {};
struct Subtract {};
struct Multiply {};
struct Divide {};

/// out = Function(a, b)
template <class Function>
struct Binary {
  Broadcast a;
  Broadcast b;
  Matrix<float> out;

  void check() const {
    a.check_fills(out);
    b.check_fills(out);
  }
  Grid work() const { return {out.rows, out.columns}; }
};

struct Relu {};
struct Elu {};
struct Sigmoid {};
struct Tanh {};
struct Exp {};
struct Log {};
struct Sqrt {};
struct Rsqrt {};
struct Affine {
  float scale = 1;
  float shift = 0;
};
struct ClampMin {
  float floor;
};

/// y = function(x), which may be the same memory.
template <class Function>
struct Unary {
  Function function;
  Matrix<const float> x;
  Matrix<float> y;

  void check() const { require(same_shape(x, y), "cannot map ", x, " to ", y); }
  Grid work() const { return {y.rows, y.columns}; }
};

/// grad_x = grad_y * function'(x), which may be the same memory.
template <class Function>
struct UnaryBackward {
  Unary<Function> forward;
  Matrix<const float> grad_y;
  Matrix<float> grad_x;
  Write write = Write::kAdd;

  void check() const {
    require(same_shape(grad_y, forward.y) && same_shape(grad_x, forward.x), "the gradients ", grad_y, " and ",
            grad_x, " do not fit ", forward.x);
  }
  Grid work() const { return forward.work(); }
};

/// Zeroes a share `rate` of x, and multiplies the rest by `scale`. The mask depends only on the key, the step
/// and an element's position, so it is the same on every device, and the backward is this kernel again.
struct Dropout {
  Matrix<const float> x;  ///< ones, if absent
  float rate;
  float scale;
  RandomKey key;
  Span<const Index> step;  ///< [1]
  Matrix<float> out;
  Write write = Write::kAssign;

  void check() const {
    require(rate >= 0 && rate < 1, "a dropout rate must be at least 0 and below 1, not ", rate);
    require((!x || same_shape(x, out)) && step.size == 1, "dropout cannot map ", x, " to ", out,
            " at the step ", step);
  }
  Grid work() const { return {out.rows, out.columns}; }
};

}  // namespace weir::kernels
