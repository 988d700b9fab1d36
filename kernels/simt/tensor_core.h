#pragma once

// Products of bf16 tiles on the tensor cores. They need sm_80: code for an older card traps, so the host must
// ask `cuda::architecture` first.

#include <cstdint>

#include "kernels/simt/bf16.h"

#ifdef WEIR_EMULATED
#include <weir_emulator/instructions.h>
#endif

WEIR_BEGIN_KERNELS

inline constexpr int kTensorCoreArchitecture = 80;

// A warp holds each matrix of a product in fragments. Below, g is lane / 4, and t is lane % 4.

/// Of a [16, 16]: the pairs that start at (g, 2t), (g + 8, 2t), (g, 2t + 8) and (g + 8, 2t + 8), along rows.
struct alignas(16) LeftFragment {
  std::uint32_t pairs[4];
};

/// Of a [16, 8]: the pairs that start at (2t, g) and (2t + 8, g), down columns.
struct RightFragment {
  std::uint32_t pairs[2];
};

/// Of a [16, 8]: (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).
struct SumFragment {
  float values[4];
};

/// sum += left right. The whole warp must call it together.
WEIR_INLINE void multiply_add([[maybe_unused]] const LeftFragment& left,
                              [[maybe_unused]] const RightFragment& right,
                              [[maybe_unused]] SumFragment& sum) {
#ifdef WEIR_EMULATED
  emulator::mma_m16n8k16(left.pairs, right.pairs, sum.values);
#elif __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.values[0]), "+f"(sum.values[1]), "+f"(sum.values[2]), "+f"(sum.values[3])
      : "r"(left.pairs[0]), "r"(left.pairs[1]), "r"(left.pairs[2]), "r"(left.pairs[3]), "r"(right.pairs[0]),
        "r"(right.pairs[1]));
#else
  __trap();
#endif
}

WEIR_END_KERNELS
