// A counting sort.

#include <numeric>
#include <vector>

#include "kernels/segment/segments.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

inline void execute(Target, Stream, const GroupByKey& k) {
  std::vector<Index> next(k.offsets.size);
  for (Index item = 0; item < k.keys.size; ++item) ++next[k.bucket(item)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  std::ranges::copy(next, k.offsets.data);
  for (Index item = 0; item < k.keys.size; ++item) {
    const Index place = next[k.bucket(item)]++;
    k.order[place] = item;
    if (k.values) k.members[place] = k.values[item];
  }
}

WEIR_END_KERNELS

WEIR_KERNEL(GroupByKey)
