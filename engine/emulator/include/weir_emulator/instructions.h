#pragma once

#include <cstdint>

#include "weir_emulator/device.h"

// The host bodies of the PTX instructions that `kernels/simt/` wraps.

namespace weir::emulator {

/// cvt.rn.bf16.f32
std::uint16_t round_to_bf16(float value);

/// mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 on this lane's 4, 2 and 4 registers, with d = c.
void mma_m16n8k16(const std::uint32_t* a, const std::uint32_t* b, float* c, Site site = Site::here());

/// barrier.cluster.arrive.release
void cluster_arrive();

/// barrier.cluster.wait.acquire
void cluster_wait(Site site = Site::here());

/// mapa: the same place in the shared memory of the cluster's block number `rank`. Null if there is none.
void* map_shared(const void* own, unsigned rank);

}  // namespace weir::emulator
