#include "autograd/ops/lstm.h"

#include "autograd/ops/product.h"
#include "kernels/lstm/lstm.h"

namespace weir {

Tensor bilstm(const Tensor& x, const LstmWeights& weights, const Tensor& lengths) {
  const Tensor& recurrent = weights.recurrent.value;
  require(x.rank() == 3, "an LSTM takes [items, steps, in], not ", x.shape());
  require(recurrent.rank() == 2 && recurrent.size(0) == 8 * recurrent.size(1),
          "a recurrent weight is [8H, H], not ", recurrent.shape());
  const Index hidden = recurrent.size(1);
  const Shape by_direction{2, 4 * hidden, hidden};
  const Projection projection{{x}, weights.input, weights.bias};
  std::vector<Tensor> inputs = projection.inputs();
  inputs.push_back(recurrent);
  const Tensor gates = projection.forward();

  Tensor out = x.new_empty(x.shape().with(-1, 2 * hidden));
  const Tensor cells = is_recorded(inputs) ? x.new_empty(out.shape()) : Tensor();
  const Tensor previous = is_recorded(inputs) ? x.new_empty(out.shape()) : Tensor();
  const kernels::BiLstm forward{.gates = gates.matrices(),
                                .weight = recurrent.view(by_direction).matrices(),
                                .lengths = lengths.span<Index>(),
                                .precision = weights.recurrent.precision,
                                .packed_weight = weights.recurrent.packed,
                                .out = out.matrices(),
                                .cells = cells.matrices(),
                                .previous = previous.matrices()};
  run(stream_of(x, recurrent, lengths), forward);

  record(inputs, {&out},
         [forward, projection, by_direction, recurrent, lengths, gates, cells, previous](Backward& pass) {
           run(pass.stream(), kernels::BiLstmBackward{forward, pass.output().matrices()});
           projection.backward(pass, gates);
           if (!pass.wants(3)) return;
           const Reading halves{.groups = 2};
           run(pass.stream(),
               kernels::Matmul{.a = halves(gates).t(),
                               .b = halves(previous),
                               .out = pass.input(3).view(by_direction).matrices(),
                               .write = kernels::Write::kAdd,
                               .precision = forward.precision,
                               .rounded_a = column_groups(projection.rounded.grad_out.matrix(), 2)});
         });
  return out;
}

}  // namespace weir
