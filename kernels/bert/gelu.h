// Include it after `kernels/portable.h`.

#include "kernels/quick_math.h"

WEIR_BEGIN_KERNELS

/// x times the normal distribution's mass below x. Highway has no erf, so the mass beyond |x| comes from
/// formula 7.1.26 of Abramowitz and Stegun, which gives erf within 1.5e-7.
WEIR_INLINE Floats gelu(Floats x) {
  const Floats z = 0.70710678F * select(x < 0.0F, -x, x);
  const Floats t = quick_inverse(1.0F + 0.3275911F * z);
  const Floats series =
      t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
  const Floats tail = 0.5F * series * quick_exp(-z * z);
  return x * select(x < 0.0F, tail, 1.0F - tail);
}

WEIR_END_KERNELS
