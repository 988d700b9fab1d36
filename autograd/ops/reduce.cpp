#include "autograd/ops/reduce.h"

#include <algorithm>

#include "autograd/ops/slice.h"
#include "autograd/tape.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/reduce/reduce.h"

namespace weir {
namespace {

/// x as [before, the dimension, after].
Tensor around(const Tensor& x, int dim) {
  return reshape(x, {x.shape().count_before(dim), x.size(dim), x.shape().count_after(dim)});
}

Tensor scaled_sum(const Tensor& x, int dim, float scale) {
  const Tensor in = around(x, dim);
  Tensor out = x.new_empty({in.size(0), 1, in.size(2)});
  run(x.stream(), kernels::Sum{in.matrices(), out.matrix(), scale});
  record({in}, {&out}, [scale](Backward& pass) {
    const auto [grad_in, write] = pass.destination(0);
    const Tensor grad = pass.output();
    run(pass.stream(),
        kernels::Copy{{grad.matrix(), grad.shape(), grad_in.shape()}, grad_in.matrix(), scale, write});
  });
  return out.view(x.shape().without(dim));
}

}  // namespace

Tensor sum(const Tensor& x, int dim) { return scaled_sum(x, dim, 1); }
Tensor sum(const Tensor& x) { return sum(reshape(x, {x.count()}), 0); }

Tensor mean(const Tensor& x, int dim) {
  return scaled_sum(x, dim, 1 / static_cast<float>(std::max<Index>(x.size(dim), 1)));
}
Tensor mean(const Tensor& x) { return mean(reshape(x, {x.count()}), 0); }

Tensor amax(const Tensor& x, int dim) {
  const Tensor in = around(x, dim);
  Tensor out = x.new_empty({in.size(0), in.size(2)});
  const kernels::Max forward{in.matrices(), out.matrix()};
  run(x.stream(), forward);
  record({in}, {&out}, [forward, in, out](Backward& pass) {
    run(pass.stream(), kernels::MaxBackward{forward, pass.output().matrix(), pass.input(0).matrices()});
  });
  return out.view(x.shape().without(dim));
}

}  // namespace weir
