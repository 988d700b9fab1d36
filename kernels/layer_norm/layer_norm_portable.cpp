#include "kernels/layer_norm/layer_norm.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const LayerNorm& k, Index row, Team team) {
  const Index width = k.x.columns;
  const float* x = k.x.row(row);
  const float mean = team.sum(width, [&](Lanes at) { return at(x); }) / width;
  const float variance = team.sum(width, [&](Lanes at) { return (at(x) - mean) * (at(x) - mean); }) / width;
  const float scale = 1 / sqrtf(variance + k.epsilon);
  team.each(width, [&](Lanes at) {
    at.store(k.out.row(row), (at(x) - mean) * scale * at(k.weight.data) + at(k.bias.data));
  });
  if (team.leads()) {
    k.moments(row, 0) = mean;
    k.moments(row, 1) = scale;
  }
}

// With n the normalised row and g its gradient: grad_x = scale * (g - mean(g) - n * mean(g * n)).
WEIR_INLINE void compute(const LayerNormBackward& k, Index row, Team team) {
  const LayerNorm& f = k.forward;
  const Index width = f.x.columns;
  const float mean = f.moments(row, 0);
  const float scale = f.moments(row, 1);
  const auto normal = [&](Lanes at) { return (at(f.x.row(row)) - mean) * scale; };
  const auto grad = [&](Lanes at) { return at(k.grad_out.row(row)) * at(f.weight.data); };

  team.each(width,
            [&](Lanes at) { at.store(k.weight_terms.row(row), at(k.grad_out.row(row)) * normal(at)); });
  if (!k.grad_x) return;
  const float shift = team.sum(width, grad) / width;
  const float stretch = team.sum(width, [&](Lanes at) { return grad(at) * normal(at); }) / width;
  team.each(width, [&](Lanes at) {
    write(k.write, at, k.grad_x.row(row), scale * (grad(at) - shift - normal(at) * stretch));
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(LayerNorm)
WEIR_KERNEL(LayerNormBackward)
