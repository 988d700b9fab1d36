#include "kernels/l2_normalize/l2_normalize.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const L2Normalize& k, Index row, Team team) {
  const float* x = k.x.row(row);
  const float length = sqrtf(dot(team, x, x, k.x.columns));
  const float scale = length < 1e-12F ? 0 : 1 / length;
  team.each(k.x.columns, [&](Lanes at) { at.store(k.out.row(row), scale * at(x)); });
  if (team.leads()) k.scales[row] = scale;
}

WEIR_INLINE void compute(const L2NormalizeBackward& k, Index row, Team team) {
  const float* out = k.forward.out.row(row);
  const float* grad = k.grad_out.row(row);
  const float along = dot(team, out, grad, k.grad_x.columns);
  const float scale = k.forward.scales[row];
  team.each(k.grad_x.columns,
            [&](Lanes at) { write(k.write, at, k.grad_x.row(row), scale * (at(grad) - along * at(out))); });
}

WEIR_END_KERNELS

WEIR_KERNEL(L2Normalize)
WEIR_KERNEL(L2NormalizeBackward)
