#pragma once

// Rung two, for bf16 from sm_80 up: one launch per step. A block multiplies on the tensor cores, and does the
// gates of its own slice while the product is still in shared memory. The end of the launch is the barrier
// between the slices, so the state passes through global memory, and each step reads the weight again.

#include "kernels/ladder.h"
#include "kernels/lstm/units_cuda.h"

namespace weir::kernels::gpu::lstm {

/// What one launch leaves for the next.
struct Handover {
  const Bf16* operand;  ///< [teams * groups, 8 items, 8 slices * `kSliceColumns`]
  Bf16* next_operand;   ///< likewise
  State* carried;       ///< [blocks * groups, threads]
};

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads, 1)
    one_step(const __grid_constant__ Kernel k, const LeftFragment* packed, Handover handover, int groups,
             Index turn) {
  constexpr int kStride = kSlices * Unit<Kernel>::kSliceColumns;
  auto* sums = shared_memory<TileSums[kParts]>();
  const auto first_row = [&](int group) { return (team() * groups + group) * kGroupItems; };
  const auto carried = [&](int group) -> State& {
    return handover.carried[(Index{blockIdx.x} * groups + group) * kBlockThreads + threadIdx.x];
  };

  Unit<Kernel> units[kMaxGroups];
  each_group(groups, [&](int group) {
    units[group].take_seat(forward_of(k), groups, group);
    units[group].load(k, turn);
    if (turn > 0) units[group].carried = carried(group);
  });
  if (turn > 0) {
    const WeightTile tile(packed, slice(), warp());
    const Bf16* operand = handover.operand + Unit<Kernel>::first_column(warp());
    each_group(groups, [&](int group) {
      tile.multiply(operand + first_row(group) * kStride, kStride, sums[group][warp()]);
    });
    __syncthreads();
  }
  each_group(groups, [&](int group) {
    Unit<Kernel>& unit = units[group];
    unit.update(turn > 0 ? sums[group] : nullptr);
    unit.publish(handover.next_operand + (first_row(group) + warp()) * kStride +
                 slice() * Unit<Kernel>::kSliceColumns);
    unit.store(k);
    carried(group) = unit.carried;
  });
}

template <class Kernel>
void gates_in_epilogue(Stream stream, const Kernel& kernel) {
  const BiLstm f = forward_of(kernel);
  if (!fits_tiles(f) || cuda::architecture(one_step<Kernel>) < kTensorCoreArchitecture) {
    product_then_gates(stream, kernel);
    return;
  }
  PathLog::note("lstm/gates_in_epilogue");
  const Teams teams(f, cuda::card_attribute(cudaDevAttrMultiProcessorCount) / kSlices, kMaxGroups);
  const cuda::LaunchShape shape{teams.count * kSlices, kBlockThreads,
                                teams.groups * kParts * Index{sizeof(TileSums)}};
  const Index slices = shape.blocks * teams.groups;
  const Scratch<State> carried(stream, slices * kBlockThreads);
  const Index operand_size = slices * kGroupItems * Unit<Kernel>::kSliceColumns;
  const Scratch<Bf16> operands[2] = {{stream, operand_size}, {stream, operand_size}};
  const Scratch<LeftFragment> packed = pack_weight(stream, kernel);
  for (Index turn = 0; turn < f.steps(); ++turn) {
    const Handover handover{operands[turn % 2].data(), operands[(turn + 1) % 2].data(), carried.data()};
    launch(one_step<Kernel>, shape, stream, for_device(kernel), packed.data(), handover, teams.groups, turn);
  }
}

}  // namespace weir::kernels::gpu::lstm
