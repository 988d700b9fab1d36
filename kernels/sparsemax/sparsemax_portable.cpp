// A team owns a row, and finds tau without sorting: it solves for the columns above the last tau, which can
// only raise tau, until no column drops out.

#include "kernels/sparsemax/sparsemax.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const Sparsemax& k, Index row, Team team) {
  const float* logits = k.logits.row(row);
  const Index size = k.out.columns;
  const float top = team.max(size, [&](Lanes at) { return at(logits); });
  float tau = -1;  // relative to `top`
  for (float kept = INFINITY;;) {
    const float count = team.sum(size, [&](Lanes at) { return select(at(logits) - top > tau, 1.0F, 0.0F); });
    if (count >= kept) break;
    kept = count;
    tau += (team.sum(size, [&](Lanes at) { return relu(at(logits) - top - tau); }) - 1) / count;
  }
  team.each(size, [&](Lanes at) { at.store(k.out.row(row), relu(at(logits) - top - tau)); });
}

WEIR_INLINE void compute(const SparsemaxBackward& k, Index row, Team team) {
  const float* out = k.out.row(row);
  const float* grad = k.grad_out.row(row);
  const Index size = k.out.columns;
  const float count = team.sum(size, [&](Lanes at) { return select(at(out) > 0.0F, 1.0F, 0.0F); });
  const float mean = team.sum(size, [&](Lanes at) { return select(at(out) > 0.0F, at(grad), 0.0F); }) / count;
  team.each(size, [&](Lanes at) {
    add(at, k.grad_logits.row(row), select(at(out) > 0.0F, at(grad) - mean, 0.0F));
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(Sparsemax)
WEIR_KERNEL(SparsemaxBackward)
