#include "kernels/bert/bert.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/bert/gelu.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const BiasGelu<float>& k, Index row, Lanes at) {
  at.store(k.out.row(row), gelu(at(k.x.row(row)) + at(k.bias.data)));
}

// The sum waits in `out`, where each lane reads back only what it wrote.
WEIR_INLINE void compute(const AddLayerNorm<float>& k, Index row, Team team) {
  const Index width = k.out.columns;
  const float* x = k.x.row(row);
  const float* other = k.other.row(row);
  float* out = k.out.row(row);
  const float total = team.sum(width, [&](Lanes at) {
    const Floats sum = at(x) + at(k.bias.data) + at(other);
    at.store(out, sum);
    return sum;
  });
  const float mean = total / width;
  const float variance =
      team.sum(width, [&](Lanes at) { return (at(out) - mean) * (at(out) - mean); }) / width;
  const float factor = 1 / sqrtf(variance + k.epsilon);
  team.each(width, [&](Lanes at) {
    at.store(out, (at(out) - mean) * factor * at(k.scale.data) + at(k.shift.data));
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(BiasGelu<float>)
WEIR_KERNEL(AddLayerNorm<float>)
