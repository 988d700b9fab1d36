#include "bench/multiply_adds.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/matmul/words.h"

WEIR_BEGIN_KERNELS

template <class Arithmetic>
[[gnu::flatten]] float terms_in_a_step(Index steps, Floats ones) {
  // Enough sums to hide an instruction's latency. Each starts elsewhere, or the compiler would merge them.
  constexpr int kSums = kLanes == 16 ? 24 : 12;
  Floats sums[kSums];
  WEIR_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = static_cast<float>(i);
  for (Index step = 0; step < steps; ++step) {
    WEIR_UNROLL for (int i = 0; i < kSums / 2; ++i) {
      Arithmetic::accumulate(sums[2 * i], ones, ones);
      Arithmetic::accumulate(sums[2 * i + 1], ones, ones);
    }
  }
  Floats total = 0.0F;
  WEIR_UNROLL for (int i = 0; i < kSums / 2; ++i) total +=
      sums[2 * i] + sums[2 * i + 1] - static_cast<float>(4 * i + 1);
  return Team::sum(kLanes, [&](Lanes) { return total / static_cast<float>(steps); });
}

inline float terms_in_a_step(const bench::MultiplyAdds& k) {
  volatile float one = 1;  // or the compiler would leave the products out
  const Floats ones = one;
#if HWY_TARGET == HWY_AVX3
  if (k.precision == Precision::kBf16 && has_native_bf16())
    return terms_in_a_step<NativeBf16>(k.steps, pair_up(ones, ones));
#endif
  return terms_in_a_step<Fp32>(k.steps, ones);
}

inline void execute(Target, Stream, const bench::MultiplyAdds& k) {
  parallel_for(k.terms.size, 1, [&](Index task, Index) { k.terms[task] = terms_in_a_step(k); });
}

WEIR_END_KERNELS

WEIR_KERNEL(weir::bench::MultiplyAdds)
