#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): kernels call expf and its kin without std::

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

// The language of kernels. `__shared__` is absent on purpose: see shared_memory().

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
};

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace weir::emulator {

/// The running block's dynamic shared memory: 16-byte aligned, of the launch's exact size, and NaN at first.
void* shared_memory();

/// Where a function was called, when used as its default argument.
struct Site {
  const char* file;
  int line;
  static constexpr Site here(const char* in = __builtin_FILE(), int at = __builtin_LINE()) {
    return {in, at};
  }
};

enum class Shuffle { kIndex, kXor, kDown, kUp };

std::uint64_t shuffle_bits(Shuffle kind, unsigned mask, std::uint64_t bits, unsigned offset, int width,
                           Site site);

template <class T>
T shuffle(Shuffle kind, unsigned mask, T value, unsigned offset, int width, Site site) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t) && std::is_trivially_copyable_v<T>);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = shuffle_bits(kind, mask, bits, offset, width, site);
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

}  // namespace weir::emulator

#define WEIR_CALL_SITE weir::emulator::Site site = weir::emulator::Site::here()

void __syncthreads(WEIR_CALL_SITE);
void __syncwarp(unsigned mask = 0xFFFFFFFF, WEIR_CALL_SITE);
unsigned __ballot_sync(unsigned mask, int predicate, WEIR_CALL_SITE);

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize, WEIR_CALL_SITE) {
  return weir::emulator::shuffle(weir::emulator::Shuffle::kIndex, mask, value, source, width, site);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize, WEIR_CALL_SITE) {
  return weir::emulator::shuffle(weir::emulator::Shuffle::kXor, mask, value, flip, width, site);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, WEIR_CALL_SITE) {
  return weir::emulator::shuffle(weir::emulator::Shuffle::kDown, mask, value, delta, width, site);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, WEIR_CALL_SITE) {
  return weir::emulator::shuffle(weir::emulator::Shuffle::kUp, mask, value, delta, width, site);
}

#undef WEIR_CALL_SITE

/// The integer types that a GPU has atomics for. Floats are left out: their sum would depend on the schedule.
template <class T>
concept AtomicWord = std::same_as<T, int> || std::same_as<T, unsigned> || std::same_as<T, unsigned long long>;

template <AtomicWord T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}

template <AtomicWord T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

template <AtomicWord T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  const T old = __atomic_load_n(address, __ATOMIC_RELAXED);
  if (value < old) __atomic_store_n(address, value, __ATOMIC_RELAXED);  // no other thread runs in between
  return old;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

// Macros, because the C library declares these two names for itself.
#define __expf expf
#define __logf logf

inline float rsqrtf(float x) noexcept { return 1 / sqrtf(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline int __popc(unsigned bits) { return std::popcount(bits); }

template <std::integral T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <std::integral T>
T max(T a, T b) {
  return a < b ? b : a;
}
