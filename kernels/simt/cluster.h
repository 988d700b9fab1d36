#pragma once

// The blocks of a cluster run at the same time, share a barrier, and reach each other's shared memory. They
// need sm_90: code for an older card traps, so the host must ask `cuda::architecture` first.

#include "kernels/simt/simt.h"

#ifdef WEIR_EMULATED
#include <weir_emulator/instructions.h>
#endif

WEIR_BEGIN_KERNELS

inline constexpr int kClusterArchitecture = 90;

/// The first half of the barrier. It publishes this thread's earlier writes, and waits only for its own warp.
WEIR_INLINE void cluster_arrive() {
#ifdef WEIR_EMULATED
  emulator::cluster_arrive();
#elif __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive.release;" ::: "memory");
#else
  __trap();
#endif
}

/// The second half, which follows each arrival once. It returns when the cluster's threads have all arrived.
WEIR_INLINE void cluster_wait() {
#ifdef WEIR_EMULATED
  emulator::cluster_wait();
#elif __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
#else
  __trap();
#endif
}

WEIR_INLINE void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

/// The same place in the shared memory of the cluster's block number `rank`. That block must have started and
/// not yet exited, so a barrier comes before the first use and after the last.
template <class T>
WEIR_INLINE T* in_block([[maybe_unused]] int rank, [[maybe_unused]] T* own) {
  T* mapped = nullptr;
#ifdef WEIR_EMULATED
  mapped = static_cast<T*>(emulator::map_shared(own, rank));
#elif __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(own), "r"(rank));
#else
  __trap();
#endif
  return mapped;
}

WEIR_END_KERNELS
