#include "kernels/softmax/softmax.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const Softmax& k, Index task, Team team) {
  const Index item = task / k.out.rows();
  const Index row = task % k.out.rows();
  float* out = k.out[item].row(row);
  if (row < length_of(k.row_counts, item, k.out.rows())) {
    softmax_row(team, k.logits[item].row(row), k.out.columns(), out);
  } else {
    team.each(k.out.columns(), [&](Lanes at) { at.store(out, 0.0F); });
  }
}

WEIR_INLINE void compute(const SoftmaxBackward& k, Index row, Team team) {
  const float* out = k.out.row(row);
  const float* grad = k.grad_out.row(row);
  const float mean = dot(team, out, grad, k.out.columns);
  team.each(k.out.columns, [&](Lanes at) { add(at, k.grad_logits.row(row), at(out) * (at(grad) - mean)); });
}

WEIR_END_KERNELS

WEIR_KERNEL(Softmax)
WEIR_KERNEL(SoftmaxBackward)
