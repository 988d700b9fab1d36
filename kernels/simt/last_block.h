#pragma once

// A sum over several blocks, in one launch: each block stores its share, and whichever finishes last adds all
// the shares in a fixed order. No block waits, and the result does not depend on which one is last.

#include "engine/backend.h"
#include "kernels/simt/simt.h"

WEIR_BEGIN_KERNELS

inline constexpr Index kArrivalCounters = 4096;

/// Counters that any launch may use: each is zero before it, and zero again after it.
inline unsigned* arrival_counters(Stream stream) {
  static auto* const counters = [&] {
    void* memory = stream.backend().allocate(kArrivalCounters * sizeof(unsigned));
    require(memory != nullptr, "out of memory on the GPU");
    stream.backend().set_bytes(memory, 0, kArrivalCounters * sizeof(unsigned));
    return static_cast<unsigned*>(memory);
  }();
  return counters;
}

/// Whether this is the last of `blocks` to arrive at the counter. If so, it sees all that the others wrote
/// before they arrived. The whole block must call it together.
// NOLINTNEXTLINE(readability-non-const-parameter): the atomic writes to it
WEIR_INLINE bool arrives_last(unsigned* counter, unsigned blocks, unsigned& shared_word) {
  __syncthreads();
  if (threadIdx.x == 0) {
#ifdef WEIR_EMULATED
    shared_word = __atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL);
    if (shared_word == blocks - 1) __atomic_store_n(counter, 0, __ATOMIC_RELAXED);
#else
    __threadfence();
    shared_word = atomicInc(counter, blocks - 1);  // the last one wraps it to zero
    __threadfence();
#endif
  }
  __syncthreads();
  return shared_word == blocks - 1;
}

WEIR_END_KERNELS
