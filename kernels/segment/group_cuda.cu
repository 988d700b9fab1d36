// CUB's radix sort, which is stable, on only the bits that a segment's number has. Each offset is then a
// binary search in the sorted keys. A batch's few items are ranked by counting instead, in one launch.

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/segment/segments.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// A warp owns an item or an offset. Its place is the number of items that come before it.
struct CountedGroups : GroupByKey {
  /// The comparisons grow with the square of this. So many warps fit on a large card at once.
  static constexpr Index kMostTasks = 4096;

  Tasks work() const { return {keys.size + offsets.size, keys.size}; }
};

WEIR_INLINE void compute(const CountedGroups& k, Index task, Team team) {
  const bool is_item = task < k.keys.size;
  const Index bucket = is_item ? k.bucket(task) : task - k.keys.size;
  const Index item = is_item ? task : 0;
  const auto place = static_cast<Index>(team.sum(k.keys.size, [&](Lanes other) {
    return k.bucket(other.column) < bucket + (other.column < item ? 1 : 0) ? 1.0F : 0.0F;
  }));
  if (!team.leads()) return;
  if (is_item) {
    k.order[place] = item;
    if (k.values) k.members[place] = k.values[item];
  } else {
    k.offsets[bucket] = place;
  }
}

__global__ void number_items(GroupByKey k, Index* buckets, Index* items) {
  const Index item = thread_in_grid();
  if (item >= k.keys.size) return;
  buckets[item] = k.bucket(item);
  items[item] = item;
}

__global__ void finish_groups(GroupByKey k, Span<const Index> sorted) {
  const Index i = thread_in_grid();
  if (i < k.offsets.size) k.offsets[i] = lower_bound(sorted, i);
  if (i < k.values.size) k.members[i] = k.values[k.order[i]];
}

inline void execute(Target, Stream stream, const GroupByKey& k) {
  const Index count = k.keys.size;
  if (count + k.offsets.size <= CountedGroups::kMostTasks) {
    execute(Target{}, stream, CountedGroups{k});
    return;
  }

  const Scratch<Index> buckets(stream, count);
  const Scratch<Index> items(stream, count);
  const Scratch<Index> sorted(stream, count);
  launch(number_items, {ceil_div(count, kBlockThreads), kBlockThreads}, stream, k, buckets.data(),
         items.data());

  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(k.offsets.size)));
  std::size_t bytes = 0;
  const auto sort = [&](void* storage) {  // without storage, it only says how much it needs
    cuda::check(cub::DeviceRadixSort::SortPairs(storage, bytes, buckets.data(), sorted.data(), items.data(),
                                                k.order.data, count, 0, bits, cuda::native(stream)),
                "sort");
  };
  cudaGetLastError();  // CUB would return any earlier call's error as its own
  sort(nullptr);
  sort(Buffer(stream, static_cast<Index>(bytes)).data());

  const Index threads = count > k.offsets.size ? count : k.offsets.size;
  launch(finish_groups, {ceil_div(threads, kBlockThreads), kBlockThreads}, stream, k,
         Span<const Index>(sorted.span()));
}

WEIR_END_KERNELS

WEIR_KERNEL(GroupByKey)
