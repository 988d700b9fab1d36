#pragma once

// Between fp32 and bf16, on any card.

#include "kernels/bf16.h"
#include "kernels/simt/simt.h"

#ifdef WEIR_EMULATED
#include <weir_emulator/instructions.h>
#endif

WEIR_BEGIN_KERNELS

/// Rounds to the nearest, and a tie to even.
WEIR_INLINE Bf16 to_bf16(float value) {
#ifdef WEIR_EMULATED
  return emulator::round_to_bf16(value);
#elif __CUDA_ARCH__ >= 800
  Bf16 rounded = 0;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded) : "f"(value));
  return rounded;
#else
  const unsigned bits = __float_as_uint(value);
  return is_nan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16U & 1U)) >> 16U;
#endif
}

/// The first is in the low half.
WEIR_INLINE std::uint32_t to_bf16_pair(float first, float second) {
#if !defined(WEIR_EMULATED) && __CUDA_ARCH__ >= 800
  std::uint32_t pair = 0;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  return to_bf16(first) | static_cast<std::uint32_t>(to_bf16(second)) << 16U;
#endif
}

// For code that is written for both types.
WEIR_INLINE float widen(Bf16 value) { return __uint_as_float(static_cast<unsigned>(value) << 16U); }
WEIR_INLINE float widen(float value) { return value; }
WEIR_INLINE void narrow(Bf16& to, float value) { to = to_bf16(value); }
WEIR_INLINE void narrow(float& to, float value) { to = value; }

/// Eight neighbours in a row, which move in loads and stores of 16 bytes and so must start on 16.
struct Eight {
  float values[8];

  WEIR_INLINE static Eight load(const float* from) {
    const float4 low = reinterpret_cast<const float4*>(from)[0];
    const float4 high = reinterpret_cast<const float4*>(from)[1];
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
  }

  WEIR_INLINE static Eight load(const Bf16* from) {
    const Pairs packed = *reinterpret_cast<const Pairs*>(from);
    Eight eight;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      eight.values[2 * i] = __uint_as_float(packed.words[i] << 16U);
      eight.values[2 * i + 1] = __uint_as_float(packed.words[i] & 0xFFFF0000U);
    }
    return eight;
  }

  WEIR_INLINE void store(Bf16* to) const {
    Pairs packed;
#pragma unroll
    for (int i = 0; i < 4; ++i) packed.words[i] = to_bf16_pair(values[2 * i], values[2 * i + 1]);
    *reinterpret_cast<Pairs*>(to) = packed;
  }

  struct alignas(16) Pairs {
    std::uint32_t words[4];
  };
};

/// Whether a row that starts here, and the rows `stride` elements on, all start on 16 bytes.
template <class T>
WEIR_ANYWHERE bool starts_on_16_bytes(const T* row, Index stride = 0) {
  return (reinterpret_cast<std::uintptr_t>(row) | stride * sizeof(T)) % 16 == 0;
}

WEIR_END_KERNELS
