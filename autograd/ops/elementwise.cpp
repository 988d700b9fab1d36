#include "autograd/ops/elementwise.h"

#include "autograd/ops/reduce.h"
#include "autograd/tape.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/reduce/reduce.h"

namespace weir {
namespace {

kernels::Broadcast stretch(const Tensor& x, const Shape& shape) { return {x.matrix(), x.shape(), shape}; }

/// The backward of broadcasting: sums `gradient` over each dimension that the input was stretched along.
void pass_back(Backward& pass, std::size_t input, Tensor gradient, float scale = 1) {
  if (!pass.wants(input)) return;
  const auto [to, write] = pass.destination(input);
  for (int dim = -gradient.rank(); dim < 0; ++dim) {
    const Index size = -dim <= to.rank() ? to.size(dim) : 1;
    if (size == gradient.size(dim)) continue;
    const Shape& shape = gradient.shape();
    if (shape.with(dim, 1).count() == to.count()) {  // the last sum goes straight to the input
      const Tensor rows = gradient.view({shape.count_before(dim), shape[dim], shape.count_after(dim)});
      const Tensor sums = to.view({rows.size(0), rows.size(2)});
      run(pass.stream(), kernels::Sum{rows.matrices(), sums.matrix(), scale, write});
      return;
    }
    gradient = sum(gradient, dim).view(shape.with(dim, 1));
  }
  run(pass.stream(), kernels::Copy{gradient.view(to.shape()).matrix(), to.matrix(), scale, write});
}

/// The same, for a gradient that nothing else will use.
void give_back(Backward& pass, std::size_t input, const Tensor& gradient) {
  if (!pass.try_to_hand_over(input, gradient)) pass_back(pass, input, gradient);
}

template <class Function>
Tensor binary(const Tensor& a, const Tensor& b) {
  Tensor out = a.new_empty(broadcast(a.shape(), b.shape()));
  run(stream_of(a, b),
      kernels::Binary<Function>{stretch(a, out.shape()), stretch(b, out.shape()), out.matrix()});
  return out;
}

template <class Function>
Tensor unary(const Tensor& x, Function function = {}) {
  Tensor y = x.new_empty(x.shape());
  const kernels::Unary<Function> forward{function, x.matrix(), y.matrix()};
  run(x.stream(), forward);
  record({x}, {&y}, [forward, x, y](Backward& pass) {
    const auto [grad_x, write] = pass.destination(0);
    run(pass.stream(),
        kernels::UnaryBackward<Function>{forward, pass.output().matrix(), grad_x.matrix(), write});
  });
  return y;
}

}  // namespace

Tensor operator+(const Tensor& a, const Tensor& b) {
  Tensor out = binary<kernels::Add>(a, b);
  record({a, b}, {&out}, [larger = b.count() > a.count() ? 1 : 0](Backward& pass) {
    // The larger input goes last, since it may take the gradient itself.
    pass_back(pass, 1 - larger, pass.output());
    give_back(pass, larger, pass.output());
  });
  return out;
}

Tensor operator-(const Tensor& a, const Tensor& b) {
  Tensor out = binary<kernels::Subtract>(a, b);
  record({a, b}, {&out}, [](Backward& pass) {
    pass_back(pass, 0, pass.output());
    pass_back(pass, 1, pass.output(), -1);
  });
  return out;
}

Tensor operator*(const Tensor& a, const Tensor& b) {
  Tensor out = binary<kernels::Multiply>(a, b);
  record({a, b}, {&out}, [a, b](Backward& pass) {
    if (pass.wants(0)) give_back(pass, 0, pass.output() * b);
    if (pass.wants(1)) give_back(pass, 1, pass.output() * a);
  });
  return out;
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  Tensor out = binary<kernels::Divide>(a, b);
  record({a, b}, {&out}, [b, out](Backward& pass) {
    const Tensor share = pass.output() / b;
    pass_back(pass, 0, share);
    if (pass.wants(1)) pass_back(pass, 1, share * out, -1);
  });
  return out;
}

Tensor operator+(const Tensor& x, float shift) { return unary(x, kernels::Affine{.shift = shift}); }
Tensor operator*(float scale, const Tensor& x) { return unary(x, kernels::Affine{.scale = scale}); }

Tensor relu(const Tensor& x) { return unary<kernels::Relu>(x); }
Tensor elu(const Tensor& x) { return unary<kernels::Elu>(x); }
Tensor sigmoid(const Tensor& x) { return unary<kernels::Sigmoid>(x); }
Tensor tanh(const Tensor& x) { return unary<kernels::Tanh>(x); }
Tensor exp(const Tensor& x) { return unary<kernels::Exp>(x); }
Tensor log(const Tensor& x) { return unary<kernels::Log>(x); }
Tensor sqrt(const Tensor& x) { return unary<kernels::Sqrt>(x); }
Tensor rsqrt(const Tensor& x) { return unary<kernels::Rsqrt>(x); }
Tensor clamp_min(const Tensor& x, float floor) { return unary(x, kernels::ClampMin{floor}); }

Tensor expand(const Tensor& x, const Shape& shape) {
  Tensor out = x.new_empty(shape);
  assign(out, x);
  record({x}, {&out}, [](Backward& pass) { give_back(pass, 0, pass.output()); });
  return out;
}

Tensor dropout(const Tensor& x, float rate, RandomKey key, const Tensor& step) {
  if (rate == 0) return x;
  Tensor out = x.new_empty(x.shape());
  const kernels::Dropout forward{x.matrix(), rate, 1 / (1 - rate), key, step.span<Index>(), out.matrix()};
  run(stream_of(x, step), forward);
  record({x}, {&out}, [forward, step](Backward& pass) {
    const auto [grad_x, write] = pass.destination(0);
    run(pass.stream(), kernels::Dropout{pass.output().matrix(), forward.rate, forward.scale, forward.key,
                                        forward.step, grad_x.matrix(), write});
  });
  return out;
}

Tensor random_mask(const Shape& shape, float rate, RandomKey key, const Tensor& step) {
  Tensor mask = step.new_empty(shape);
  run(step.stream(), kernels::Dropout{{}, rate, 1, key, step.span<Index>(), mask.matrix()});
  return mask;
}

void assign(const Tensor& to, const Tensor& from) {
  run(stream_of(to, from), kernels::Copy{stretch(from, to.shape()), to.matrix()});
}

}  // namespace weir
