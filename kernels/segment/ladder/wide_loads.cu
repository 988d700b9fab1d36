// Rung 2 ships too, as the path for short segments. Here it gets its name.

#include "kernels/ladder.h"
#include "kernels/segment/paths_cuda.h"

namespace weir::kernels::gpu::aggregation {
namespace {

const Rung kRung("segment/wide_loads", &wide_loads<SegmentSum>, &wide_loads<SegmentMax>,
                 &wide_loads<SegmentMatches>);

}  // namespace
}  // namespace weir::kernels::gpu::aggregation
