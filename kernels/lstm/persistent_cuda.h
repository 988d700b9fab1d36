#pragma once

// Rung three, for bf16 from sm_90 up: one launch for all steps. A team is a cluster, whose registers hold the
// weight and the state throughout. Its blocks write what the others need straight into their shared memory,
// and meet at one cluster barrier per step. Global loads and stores go between the barrier's two halves.
//
// What crosses blocks has two copies that take turns, since a block may be a step ahead of one that still
// reads.

#include "kernels/ladder.h"
#include "kernels/lstm/units_cuda.h"
#include "kernels/simt/cluster.h"

namespace weir::kernels::gpu::lstm {

/// Puts the two rows that a quarter of a warp reads at once on different banks.
inline constexpr int kRowPadding = 32;

/// A block's shared memory for one group, and its part in one step.
template <class Kernel>
struct Exchange;

/// Every block needs the whole state, so each sends its slice to all.
template <>
struct Exchange<BiLstm> {
  static constexpr int kStride = kUnits + kRowPadding;
  TileSums sums[kParts];
  Bf16 state[2][kGroupItems][kStride];

  WEIR_INLINE static WeightTile own_tile(const LeftFragment* packed) { return {packed, slice(), warp()}; }

  WEIR_INLINE void first_half(const WeightTile& tile, Unit<BiLstm>&, Index turn) {
    if (turn > 0)
      tile.multiply(state[turn % 2][0] + Unit<BiLstm>::first_column(warp()), kStride, sums[warp()]);
  }

  WEIR_INLINE void second_half(const WeightTile&, Unit<BiLstm>& unit, Index turn) {
    unit.update(turn > 0 ? sums : nullptr);
    Bf16* columns = state[(turn + 1) % 2][warp()] + slice() * kSliceUnits;
#pragma unroll
    for (int block = 0; block < kSlices; ++block) unit.publish(in_block(block, columns));
  }
};

/// Sending the gates' gradient to all would move four times the forward's bytes. A block moves half of that:
/// it multiplies its own slice of the gradient, and warp w sends block w its share of the sum.
template <>
struct Exchange<BiLstmBackward> {
  static constexpr int kStride = kTileColumns + kRowPadding;
  TileSums sums[2][kSlices];  ///< by sender
  Bf16 grad_gates[kGroupItems][kStride];

  WEIR_INLINE static WeightTile own_tile(const LeftFragment* packed) { return {packed, warp(), slice()}; }

  WEIR_INLINE void first_half(const WeightTile&, Unit<BiLstmBackward>& unit, Index turn) {
    unit.update(turn > 0 ? sums[turn % 2] : nullptr);
    unit.publish(grad_gates[warp()]);
  }

  WEIR_INLINE void second_half(const WeightTile& tile, Unit<BiLstmBackward>&, Index turn) {
    tile.multiply(grad_gates[0], kStride, *in_block(warp(), &sums[(turn + 1) % 2][slice()]));
  }
};

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads, 1)
    all_steps(const __grid_constant__ Kernel k, const LeftFragment* packed, int groups) {
  auto* exchanges = shared_memory<Exchange<Kernel>>();
  const Index steps = forward_of(k).steps();

  cluster_arrive();  // no block may be written to before it has started
  const WeightTile tile = Exchange<Kernel>::own_tile(packed);
  Unit<Kernel> units[kMaxGroups];
  each_group(groups, [&](int group) {
    units[group].take_seat(forward_of(k), groups, group);
    units[group].load(k, 0);
  });
  cluster_wait();

  for (Index turn = 0; turn < steps; ++turn) {
    each_group(groups, [&](int group) { exchanges[group].first_half(tile, units[group], turn); });
    __syncthreads();
    each_group(groups, [&](int group) { exchanges[group].second_half(tile, units[group], turn); });
    cluster_arrive();
    each_group(groups, [&](int group) {
      units[group].store(k);
      if (turn + 1 < steps) units[group].load(k, turn + 1);
    });
    cluster_wait();
  }
}

template <class Kernel>
void persistent(Stream stream, const Kernel& kernel) {
  constexpr Index kGroupBytes = sizeof(Exchange<Kernel>);
  const auto shape = [](Index teams, Index groups) {
    return cuda::LaunchShape{teams * kSlices, kBlockThreads, groups * kGroupBytes, kSlices};
  };
  const BiLstm f = forward_of(kernel);
  const Index most_groups = std::min<Index>(cuda::max_shared_bytes() / kGroupBytes, kMaxGroups);
  const bool possible = fits_tiles(f) && cuda::architecture(all_steps<Kernel>) >= kClusterArchitecture;
  const int room = possible ? cuda::resident_clusters(all_steps<Kernel>, shape(1, most_groups), stream) : 0;
  if (room == 0) {
    gates_in_epilogue(stream, kernel);
    return;
  }
  PathLog::note("lstm/persistent");
  const Teams teams(f, room, most_groups);
  const Scratch<LeftFragment> packed = pack_weight(stream, kernel);
  launch(all_steps<Kernel>, shape(teams.count, teams.groups), stream, for_device(kernel), packed.data(),
         teams.groups);
}

}  // namespace weir::kernels::gpu::lstm
