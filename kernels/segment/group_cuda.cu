// CUB's radix sort, which is stable, on only the bits that a segment's number has. Each offset is then a
// binary search in the sorted keys.

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/segment/segments.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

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
  sort(nullptr);
  sort(Buffer(stream, static_cast<Index>(bytes)).data());

  const Index threads = count > k.offsets.size ? count : k.offsets.size;
  launch(finish_groups, {ceil_div(threads, kBlockThreads), kBlockThreads}, stream, k,
         Span<const Index>(sorted.span()));
}

WEIR_END_KERNELS

WEIR_KERNEL(GroupByKey)
