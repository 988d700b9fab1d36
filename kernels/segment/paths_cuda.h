#pragma once

#include "kernels/segment/segment.h"

// The GPU's paths through `SegmentReduce`. See docs/kernels/segment.md.

namespace weir::kernels::gpu::aggregation {

template <class Kernel>
void wide_loads(Stream stream, const Kernel& k);

/// Hands segments that are all short to `wide_loads`.
template <class Kernel>
void equal_shares(Stream stream, const Kernel& k);

}  // namespace weir::kernels::gpu::aggregation
