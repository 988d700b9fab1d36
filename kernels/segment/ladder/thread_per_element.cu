// Rung 1. A thread owns one column of one segment, and walks down its places with one load at a time.

#include "kernels/ladder.h"
#include "kernels/segment/segment.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/segment/terms.h"

namespace weir::kernels::gpu::aggregation {
namespace {

template <class Kernel>
__global__ void reduce_elements(const __grid_constant__ Kernel k) {
  const Index segment = thread_in_grid() / k.out.columns;
  if (segment >= k.out.rows) return;
  const Lanes at{thread_in_grid() % k.out.columns};
  const Index head = head_at(k, at.column);
  Total<Kernel, float> total;
  for (Index place = k.segments.offsets[segment]; place < k.segments.offsets[segment + 1]; ++place) {
    const Site site{segment, head, place, k.segments.member(place)};
    total.take(weight(k, site) * term(k, site, at));
  }
  output(k, segment).store(at, total.value);
}

template <class Kernel>
void reduce(Stream stream, const Kernel& k) {
  PathLog::note("segment/thread_per_element");
  launch(reduce_elements<Kernel>, {ceil_div(k.out.size(), kBlockThreads), kBlockThreads}, stream, k);
}

const Rung kRung("segment/thread_per_element", &reduce<SegmentSum>, &reduce<SegmentMax>,
                 &reduce<SegmentMatches>);

}  // namespace
}  // namespace weir::kernels::gpu::aggregation
