// A block owns one side, and a hash table of its values' first flows. Which slot a value gets depends on the
// schedule, but the smallest flow in it does not, and the keys follow from that alone.

#include "kernels/batch/flow_keys.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

inline constexpr int kSideThreads = kWarpSize * kWarpSize;

struct Slot {
  int first;  ///< the smallest flow with the slot's value
  int key;
};

/// The sum of the values of the block's earlier threads.
WEIR_INLINE int sum_before(int value) {
  const auto running = [](int sum) {
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const int earlier = __shfl_up_sync(kAllLanes, sum, distance);
      if (lane() >= distance) sum += earlier;
    }
    return sum;
  };
  int* warp_sums = shared_memory<int>();
  const int in_warp = running(value);
  if (lane() == kWarpSize - 1) warp_sums[warp()] = in_warp;
  __syncthreads();
  const int own = warp_sums[lane()];
  return __shfl_sync(kAllLanes, running(own) - own, warp()) + in_warp - value;
}

__global__ void __launch_bounds__(kSideThreads)
    number_side(const __grid_constant__ NumberKeys k, Matrix<Slot> tables, int bits) {
  const auto side = static_cast<int>(blockIdx.x);
  const Span<Index> keys = k.keys[side];  // until the end, each flow's slot
  Slot* table = tables.row(side);
  for (Index slot = threadIdx.x; slot < tables.columns; slot += kSideThreads)
    table[slot] = {kNone, Side::kAlone};
  __syncthreads();

  const auto each_flow = [&, run = ceil_div(keys.size, kSideThreads)](const auto& body) {
    for (Index flow = threadIdx.x * run; flow < (threadIdx.x + 1) * run && flow < keys.size; ++flow) {
      if (k.sources[flow] != kNone) body(static_cast<int>(flow));
    }
  };
  each_flow([&](int flow) {
    const std::uint64_t value = k.value(side, flow);
    for (Index slot = NumberKeys::home(value, bits);; slot = (slot + 1) & (tables.columns - 1)) {
      const int holder = atomicCAS(&table[slot].first, kNone, flow);
      if (holder != kNone && k.value(side, holder) != value) continue;
      if (holder != kNone) atomicCAS(&table[slot].key, Side::kAlone, 0);
      if (holder > flow) atomicMin(&table[slot].first, flow);
      keys[flow] = slot;
      return;
    }
  });
  __syncthreads();

  const auto opens_group = [&](int flow) {
    return table[keys[flow]].first == flow && table[keys[flow]].key != Side::kAlone;
  };
  int count = 0;
  each_flow([&](int flow) { count += opens_group(flow) ? 1 : 0; });
  int next = sum_before(count);
  each_flow([&](int flow) {
    if (opens_group(flow)) table[keys[flow]].key = next++;
  });
  __syncthreads();

  for (Index flow = threadIdx.x; flow < keys.size; flow += kSideThreads)
    keys[flow] = k.sources[flow] == kNone ? kNone : table[keys[flow]].key;
}

inline void execute(Target, Stream stream, const NumberKeys& k) {
  const Index slots = Index{1} << k.table_bits();
  const Scratch<Slot> tables(stream, 3 * slots);
  launch(number_side, {3, kSideThreads, kWarpSize * sizeof(int)}, stream, k, tables.matrix(3, slots),
         k.table_bits());
}

WEIR_END_KERNELS

WEIR_KERNEL(NumberKeys)
