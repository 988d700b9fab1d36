#include "autograd/ops/normalize.h"

#include "autograd/tape.h"
#include "kernels/l2_normalize/l2_normalize.h"
#include "kernels/layer_norm/layer_norm.h"
#include "kernels/reduce/reduce.h"
#include "kernels/softmax/softmax.h"

namespace weir {

Tensor softmax(const Tensor& x, const Tensor& row_counts) {
  const auto items = [&](const Tensor& t) { return row_counts ? t.matrices() : Matrices<float>{t.matrix()}; };
  Tensor out = x.new_empty(x.shape());
  run(stream_of(x, row_counts), kernels::Softmax{items(x), row_counts.span<Index>(), items(out)});
  record({x}, {&out}, [out](Backward& pass) {
    run(pass.stream(),
        kernels::SoftmaxBackward{out.matrix(), pass.output().matrix(), pass.input(0).matrix()});
  });
  return out;
}

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, float epsilon) {
  Tensor out = x.new_empty(x.shape());
  const Tensor moments = x.new_empty({x.rows(), 2});
  const kernels::LayerNorm forward{x.matrix(), weight.span(), bias.span(),
                                   epsilon,    out.matrix(),  moments.matrix()};
  run(stream_of(x, weight, bias), forward);
  record({x, weight, bias}, {&out}, [forward, x, weight, moments](Backward& pass) {
    const Matrix<float> grad_out = pass.output().matrix();
    const Tensor terms = x.new_empty(x.shape());
    const auto [grad_x, write] = pass.wants(0) ? pass.destination(0) : Backward::Destination{};
    run(pass.stream(), kernels::LayerNormBackward{forward, grad_out, grad_x.matrix(), terms.matrix(), write});
    if (pass.wants(1)) run(pass.stream(), kernels::add_rows(terms.matrix(), pass.input(1).span()));
    if (pass.wants(2)) run(pass.stream(), kernels::add_rows(grad_out, pass.input(2).span()));
  });
  return out;
}

Tensor l2_normalize(const Tensor& x) {
  Tensor out = x.new_empty(x.shape());
  const Tensor scales = x.new_empty({x.rows()});
  const kernels::L2Normalize forward{x.matrix(), out.matrix(), scales.span()};
  run(x.stream(), forward);
  record({x}, {&out}, [forward, out, scales](Backward& pass) {
    const auto [grad_x, write] = pass.destination(0);
    run(pass.stream(), kernels::L2NormalizeBackward{forward, pass.output().matrix(), grad_x.matrix(), write});
  });
  return out;
}

}  // namespace weir
