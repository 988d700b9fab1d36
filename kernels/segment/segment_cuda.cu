// A reduction on a GPU starts at the top of its ladder. `paths_cuda.h` lists the rungs.

#include "kernels/segment/segment.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/segment/terms.h"
// After the terms:
#include "kernels/segment/equal_shares_cuda.h"

WEIR_BEGIN_KERNELS
namespace aggregation {

// For `ladder/`.
template void wide_loads(Stream, const SegmentSum&);
template void wide_loads(Stream, const SegmentMax&);
template void wide_loads(Stream, const SegmentMatches&);

/// A thread owns four columns of one row.
template <class At>
__global__ void __launch_bounds__(kBlockThreads) gather_rows(const __grid_constant__ Gather k) {
  const Index threads = k.out.columns / kColumnsAt<At>;  // of one row
  const Index row = thread_in_grid() / threads;
  if (row < k.out.rows) GatheredRow(k, row)(At{(thread_in_grid() - row * threads) * kColumnsAt<At>});
}

/// A team of `lanes` threads owns one head of `run` consecutive places, whichever segments they are in.
template <class At>
__global__ void __launch_bounds__(kBlockThreads)
    dot_places(const __grid_constant__ EdgeDot k, int lanes, int run) {
  const Index team = thread_in_grid() / lanes;
  const Index head = team % k.out.columns;
  const Index first = team / k.out.columns * run;
  const Index width = k.head_width();
  const Span<const Index> offsets = k.segments.offsets;
  const Index end = offsets[k.segments.count()];
  const Index column = Index{lane() % lanes} * kColumnsAt<At>;
  Index segment = 0;
  for (Index place = first; place < first + run; ++place) {  // every lane reaches every shuffle
    float product = 0;
    if (place < end) {
      if (offsets[segment + 1] <= place)
        segment = offsets[segment + 2] > place ? segment + 1 : lower_bound(offsets, place + 1) - 1;
      const float* own = k.own.row(segment) + head * width;
      const float* row = k.rows.row(k.segments.member(place)) + head * width;
      for (At at{column}; at.column < width; at.column += Index{lanes} * kColumnsAt<At>)
        product += sum_of(at(own) * at(row));
    }
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      product += __shfl_xor_sync(kAllLanes, product, distance);
    if (place < end && column == 0) k.out(k.segments.edge(place), head) += product;
  }
}

}  // namespace aggregation

template <class Reduction>
void execute(Target, Stream stream, const SegmentReduce<Reduction>& k) {
  aggregation::equal_shares(stream, k);
}

inline void execute(Target, Stream stream, const Gather& k) {
  using namespace aggregation;
  with_lanes(in_quads(k.rows, k.out, k.own, k.maxima), [&]<class At>(At) {
    launch(gather_rows<At>, {ceil_div(k.out.size() / kColumnsAt<At>, kBlockThreads), kBlockThreads}, stream,
           k);
  });
}

inline void execute(Target, Stream stream, const EdgeDot& k) {
  using namespace aggregation;
  with_lanes(in_quads(k.own, k.rows) && k.head_width() % 4 == 0, [&]<class At>(At) {
    // Two loads from each row for a lane, and runs that grow once the card is full.
    const Index wanted = std::min<Index>(k.head_width() / (2 * kColumnsAt<At>), kWarpSize);
    const Index lanes = std::bit_ceil(static_cast<unsigned>(wanted));
    const Index run = std::clamp<Index>(k.segments.places * k.out.columns * lanes / (1 << 20), 1, 32);
    const Index threads = ceil_div(k.segments.places, run) * k.out.columns * lanes;
    launch(dot_places<At>, {ceil_div(threads, kBlockThreads), kBlockThreads}, stream, k,
           static_cast<int>(lanes), static_cast<int>(run));
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(SegmentSum)
WEIR_KERNEL(SegmentMax)
WEIR_KERNEL(SegmentMatches)
WEIR_KERNEL(EdgeDot)
WEIR_KERNEL(Gather)
