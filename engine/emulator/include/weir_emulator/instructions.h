#pragma once

#include <cstdint>
#include <vector>

#include "weir_emulator/device.h"

// The host bodies of the PTX instructions that `kernels/simt/` wraps.

namespace weir::emulator {

/// cvt.rn.bf16.f32
std::uint16_t round_to_bf16(float value);

/// mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 on this lane's 4, 2 and 4 registers, with d = c.
void mma_m16n8k16(const std::uint32_t* a, const std::uint32_t* b, float* c, Site site = Site::here());

// What touches a kernel's memory is inline, so that sanitizers see it.

/// The exchange behind `load_matrices`. `values` were read from `row`.
void deal_matrices(const void* row, const std::uint16_t* values, bool transposed, std::uint32_t* out,
                   Site site);

/// ldmatrix.sync.aligned.m8n8.x4{.trans}.shared.b16 from this lane's row, into its 4 registers.
inline void load_matrices(const void* row, bool transposed, std::uint32_t* out, Site site = Site::here()) {
  std::uint16_t values[8];
  std::memcpy(values, row, sizeof(values));
  deal_matrices(row, values, transposed, out, site);
}

/// One thread's cp.async.cg.shared.global of 16 bytes, and its cp.async.wait_all. A target is NaN until the
/// wait, and stays so if either address is misaligned.
class PendingCopies {
 public:
  void start(void* to, const void* from, bool reads) {
    std::memset(to, 0xFF, kBytes);
    if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % kBytes != 0) return;
    copies_.push_back({to, {}});
    if (reads) std::memcpy(copies_.back().values, from, kBytes);
  }

  void wait() {
    for (const Copy& copy : copies_) std::memcpy(copy.to, copy.values, kBytes);
    copies_.clear();
  }

 private:
  static constexpr std::size_t kBytes = 16;

  struct Copy {
    void* to;
    std::byte values[kBytes];
  };
  std::vector<Copy> copies_;
};

/// barrier.cluster.arrive.release
void cluster_arrive();

/// barrier.cluster.wait.acquire
void cluster_wait(Site site = Site::here());

/// mapa: the same place in the shared memory of the cluster's block number `rank`. Null if there is none.
void* map_shared(const void* own, unsigned rank);

}  // namespace weir::emulator
