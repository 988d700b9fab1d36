#pragma once

#include "kernels/kernel.h"

// Kernels that each use one wrapper of `kernels/simt/` and little else, so that a wrong one names itself.

namespace weir::test {

/// What the GPU's code was compiled for: 80 for sm_80.
int gpu_architecture();

/// Rounds up to 32 values to bf16, in place.
void probe_rounding(Stream stream, Span<float> values);

/// sum [16, 8] += left [16, 16] right [16, 8]
void probe_product(Stream stream, Matrix<const float> left, Matrix<const float> right, Matrix<float> sum);

/// out[block, r] = the number of the block that has rank r in the same cluster. Blocks tell each other
/// through global memory, or through shared memory.
void probe_cluster_barrier(Stream stream, Matrix<float> out);
void probe_cluster_memory(Stream stream, Matrix<float> out);

}  // namespace weir::test
