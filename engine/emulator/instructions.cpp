// Tensor cores and clusters, as a kernel sees them.

#include "weir_emulator/instructions.h"

#include <bit>
#include <cmath>

#include "machine.h"

namespace weir::emulator {
namespace {

struct MmaOperand {
  const std::uint32_t* a;
  const std::uint32_t* b;
  float* c;
};

/// Registers hold their elements from the low bits up.
float element(const std::uint32_t* registers, int i) {
  return std::bit_cast<float>(registers[i / 2] >> (i % 2 * 16) << 16U);
}

/// The layouts are those of "Matrix Fragments for mma.m16n8k16 with floating point type" in the PTX manual.
void apply_mma(const WarpOperation::Operands& lanes) {
  demand(machine().architecture() >= 80, cudaErrorLaunchFailure, "mma.sync on bf16 needs sm_80, not sm_",
         machine().architecture());
  float a[16][16];
  float b[16][8];
  for (int lane = 0; lane < warpSize; ++lane) {
    const auto& own = *static_cast<const MmaOperand*>(lanes[lane]);
    const int group = lane / 4;
    const int pair = lane % 4 * 2;
    for (int i = 0; i < 8; ++i) a[group + i / 2 % 2 * 8][pair + i % 2 + i / 4 * 8] = element(own.a, i);
    for (int i = 0; i < 4; ++i) b[pair + i % 2 + i / 2 * 8][group] = element(own.b, i);
  }
  float product[16][8] = {};
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < warpSize; ++lane) {
    float* c = static_cast<const MmaOperand*>(lanes[lane])->c;
    for (int i = 0; i < 4; ++i) c[i] += product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
  }
}

constexpr WarpOperation kMma{"mma.sync", apply_mma};

struct MatrixRow {
  std::uintptr_t offset;  ///< from the start of shared memory
  const std::uint16_t* values;
  std::uint32_t* out;
};

/// As "Warp-level matrix load instruction: ldmatrix" in the PTX manual: lanes 8i to 8i + 7 give the rows of
/// matrix i, and each four lanes in turn receive one row of it, or of its transpose.
template <bool kTransposed>
void apply_ldmatrix(const WarpOperation::Operands& lanes) {
  const auto of = [&](int lane) { return *static_cast<const MatrixRow*>(lanes[lane]); };
  const std::uintptr_t most = machine().card().shared_kilobytes << 10;
  for (int lane = 0; lane < warpSize; ++lane) {
    demand(of(lane).offset % 16 == 0 && of(lane).offset < most, cudaErrorMisalignedAddress,
           "in ldmatrix, lane ", lane, "'s row does not start on 16 bytes of shared memory");
    for (int i = 0; i < 4; ++i) {
      const auto at = [&](int row, int column) -> std::uint32_t {
        return kTransposed ? of(8 * i + column).values[row] : of(8 * i + row).values[column];
      };
      of(lane).out[i] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16U;
    }
  }
}

constexpr WarpOperation kLdmatrix[] = {{"ldmatrix", apply_ldmatrix<false>},
                                       {"ldmatrix.trans", apply_ldmatrix<true>}};

}  // namespace

std::uint16_t round_to_bf16(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits + 0x7FFF + (bits >> 16U & 1U)) >> 16U;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the warp's operation writes to `c`
void mma_m16n8k16(const std::uint32_t* a, const std::uint32_t* b, float* c, Site site) {
  MmaOperand operand{a, b, c};
  BlockRunner::of_caller().wait_for_warp(kMma, 0xFFFFFFFF, &operand, site);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the warp's operation writes to `out`
void deal_matrices(const void* row, const std::uint16_t* values, bool transposed, std::uint32_t* out,
                   Site site) {
  BlockRunner& block = BlockRunner::of_caller();
  MatrixRow operand{
      reinterpret_cast<std::uintptr_t>(row) - reinterpret_cast<std::uintptr_t>(block.shared_memory()), values,
      out};
  block.wait_for_warp(kLdmatrix[transposed], 0xFFFFFFFF, &operand, site);
}

void cluster_arrive() { BlockRunner::of_caller().arrive_at_cluster(); }

void cluster_wait(Site site) { BlockRunner::of_caller().wait_for_cluster(site); }

void* map_shared(const void* own, unsigned rank) {
  const BlockRunner& block = BlockRunner::of_caller();
  const auto peers = block.cluster().blocks;
  if (rank >= peers.size()) return nullptr;
  return peers[rank]->shared_memory() + (static_cast<const std::byte*>(own) - block.shared_memory());
}

}  // namespace weir::emulator
