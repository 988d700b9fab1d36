#pragma once

// How a tile of bf16 values reaches the tensor cores: from global to shared memory in the background, and
// from there into a warp's fragments. Like `tensor_core.h`, it needs sm_80.

#include "kernels/simt/tensor_core.h"

WEIR_BEGIN_KERNELS

/// A thread's copies from global to shared memory. They pass through no register, and the thread goes on.
class AsyncCopies {
 public:
  /// Eight values, or zeros unless they `exist`. Both addresses start on 16 bytes, and must be valid either
  /// way.
  WEIR_INLINE void start([[maybe_unused]] Bf16* to, [[maybe_unused]] const Bf16* from,
                         [[maybe_unused]] bool exist) {
#ifdef WEIR_EMULATED
    pending_.start(to, from, exist);
#elif __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
                   "l"(__cvta_generic_to_global(from)), "r"(exist ? 16 : 0)
                 : "memory");
#else
    __trap();
#endif
  }

  /// For this thread's copies alone. Other threads see them after a barrier.
  WEIR_INLINE void wait() {
#ifdef WEIR_EMULATED
    pending_.wait();
#elif __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" : : : "memory");
#else
    __trap();
#endif
  }

#ifdef WEIR_EMULATED
 private:
  emulator::PendingCopies pending_;
#endif
};

/// Loads four [8, 8] matrices from shared memory. Lane 8i + r points at row r of matrix i, on 16 bytes. Each
/// lane gets, as `pairs[i]`, that matrix's pair at (g, 2t) along its row, or if transposed, at (2t, g) down
/// its column. The whole warp must call it together.
template <bool Transposed>
WEIR_INLINE LeftFragment load_matrices([[maybe_unused]] const Bf16* row) {
  LeftFragment loaded{};
#ifdef WEIR_EMULATED
  emulator::load_matrices(row, Transposed, loaded.pairs);
#elif __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row));
  std::uint32_t(&to)[4] = loaded.pairs;
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  }
#else
  __trap();
#endif
  return loaded;
}

WEIR_END_KERNELS
