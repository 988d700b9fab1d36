#include "kernels/bert/bert.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// x times the normal distribution's mass below x. Highway has no erf, so the mass beyond |x| comes from
/// formula 7.1.26 of Abramowitz and Stegun, which gives erf within 1.5e-7.
WEIR_INLINE Floats gelu(Floats x) {
  const Floats z = 0.70710678F * select(x < 0.0F, -x, x);
  const Floats t = 1.0F / (1.0F + 0.3275911F * z);
  const Floats series =
      t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
  const Floats tail = 0.5F * series * exp(-z * z);
  return x * select(x < 0.0F, tail, 1.0F - tail);
}

WEIR_INLINE void compute(const BiasGelu& k, Index row, Lanes at) {
  at.store(k.out.row(row), gelu(at(k.x.row(row)) + at(k.bias.data)));
}

// The sum waits in `out`, where each lane reads back only what it wrote.
WEIR_INLINE void compute(const AddLayerNorm& k, Index row, Team team) {
  const Index width = k.x.columns;
  const float* other = k.other.row(k.picks ? k.picks[row] : row);
  float* out = k.out.row(row);
  const float total = team.sum(width, [&](Lanes at) {
    const Floats sum = at(k.x.row(row)) + at(k.bias.data) + at(other);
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

WEIR_KERNEL(BiasGelu)
WEIR_KERNEL(AddLayerNorm)
