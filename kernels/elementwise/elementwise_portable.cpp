#include "kernels/elementwise/elementwise.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE Floats load(const Broadcast& input, Index row, Lanes at) {
  return input.repeats() ? Floats(*input.row(row)) : at(input.row(row));
}

WEIR_INLINE void compute(const Copy& k, Index row, Lanes at) {
  write(k.write, at, k.to.row(row), k.scale * load(k.from, row, at));
}

WEIR_INLINE Floats apply(Add, Floats a, Floats b) { return a + b; }
WEIR_INLINE Floats apply(Subtract, Floats a, Floats b) { return a - b; }
WEIR_INLINE Floats apply(Multiply, Floats a, Floats b) { return a * b; }
WEIR_INLINE Floats apply(Divide, Floats a, Floats b) { return a / b; }

template <class Function>
WEIR_INLINE void compute(const Binary<Function>& k, Index row, Lanes at) {
  at.store(k.out.row(row), apply(Function{}, load(k.a, row, at), load(k.b, row, at)));
}

// Each function, and its slope at x, where it gave y.

WEIR_INLINE Floats apply(Relu, Floats x) { return relu(x); }
WEIR_INLINE Floats slope(Relu, Floats, Floats y) { return select(y > 0.0F, 1.0F, 0.0F); }

WEIR_INLINE Floats apply(Elu, Floats x) { return select(x > 0.0F, x, exp(x) - 1.0F); }
WEIR_INLINE Floats slope(Elu, Floats, Floats y) { return select(y > 0.0F, 1.0F, y + 1.0F); }

WEIR_INLINE Floats apply(Sigmoid, Floats x) { return sigmoid(x); }
WEIR_INLINE Floats slope(Sigmoid, Floats, Floats y) { return y * (1.0F - y); }

WEIR_INLINE Floats apply(Tanh, Floats x) { return tanh(x); }
WEIR_INLINE Floats slope(Tanh, Floats, Floats y) { return 1.0F - y * y; }

WEIR_INLINE Floats apply(Exp, Floats x) { return exp(x); }
WEIR_INLINE Floats slope(Exp, Floats, Floats y) { return y; }

WEIR_INLINE Floats apply(Log, Floats x) { return log(x); }
WEIR_INLINE Floats slope(Log, Floats x, Floats) { return 1.0F / x; }

WEIR_INLINE Floats apply(Sqrt, Floats x) { return sqrt(x); }
WEIR_INLINE Floats slope(Sqrt, Floats, Floats y) { return 0.5F / y; }

WEIR_INLINE Floats apply(Rsqrt, Floats x) { return 1.0F / sqrt(x); }
WEIR_INLINE Floats slope(Rsqrt, Floats, Floats y) { return -0.5F * y * y * y; }

WEIR_INLINE Floats apply(Affine f, Floats x) { return f.scale * x + f.shift; }
WEIR_INLINE Floats slope(Affine f, Floats, Floats) { return f.scale; }

WEIR_INLINE Floats apply(ClampMin f, Floats x) { return max(x, f.floor); }
WEIR_INLINE Floats slope(ClampMin f, Floats x, Floats) { return select(x < f.floor, 0.0F, 1.0F); }

template <class Function>
WEIR_INLINE void compute(const Unary<Function>& k, Index row, Lanes at) {
  at.store(k.y.row(row), apply(k.function, at(k.x.row(row))));
}

template <class Function>
WEIR_INLINE void compute(const UnaryBackward<Function>& k, Index row, Lanes at) {
  const Unary<Function>& f = k.forward;
  write(k.write, at, k.grad_x.row(row),
        at(k.grad_y.row(row)) * slope(f.function, at(f.x.row(row)), at(f.y.row(row))));
}

WEIR_INLINE void compute(const Dropout& k, Index row, Lanes at) {
  const RandomKey key = k.key.fork(k.step[0]);
  const Floats draw = at.generate([&](Index column) { return key.uniform(row * k.out.columns + column); });
  write(k.write, at, k.out.row(row),
        select(draw < k.rate, 0.0F, k.scale * (k.x ? at(k.x.row(row)) : Floats(1.0F))));
}

WEIR_END_KERNELS

#define WEIR_UNARY(Function) WEIR_KERNEL(Unary<Function>) WEIR_KERNEL(UnaryBackward<Function>)

WEIR_KERNEL(Copy)
WEIR_KERNEL(Dropout)
WEIR_KERNEL(Binary<Add>)
WEIR_KERNEL(Binary<Subtract>)
WEIR_KERNEL(Binary<Multiply>)
WEIR_KERNEL(Binary<Divide>)
WEIR_UNARY(Relu)
WEIR_UNARY(Elu)
WEIR_UNARY(Sigmoid)
WEIR_UNARY(Tanh)
WEIR_UNARY(Exp)
WEIR_UNARY(Log)
WEIR_UNARY(Sqrt)
WEIR_UNARY(Rsqrt)
WEIR_UNARY(Affine)
WEIR_UNARY(ClampMin)
