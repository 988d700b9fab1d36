#pragma once

#include "kernels/kernel.h"

// Kernels that each use one wrapper of `kernels/simt/` and little else, so that a wrong one names itself.

namespace weir::test {

/// What the GPU's code was compiled for: 80 for sm_80.
int gpu_architecture();

/// Rounds up to 32 values to bf16, in place: alone, or each as the first of a pair.
void probe_rounding(Stream stream, Span<float> values, bool in_pairs);

/// sum [16, 8] += left [16, 16] right [16, 8]
void probe_product(Stream stream, Matrix<const float> left, Matrix<const float> right, Matrix<float> sum);

/// Through `load_matrices`: the lanes point at the rows of `rows` [32, 8], and out[lane] [32, 8] is what each
/// got.
void probe_matrix_load(Stream stream, Matrix<const float> rows, bool transposed, Matrix<float> out);

/// Through `AsyncCopies`: out [32, 8] = rows [32, 8], with zeros for every third row. `early` is what each
/// target held between the start and the wait, which only the emulator defines.
void probe_async_copy(Stream stream, Matrix<const float> rows, Matrix<float> early, Matrix<float> out);

/// out[0] = the sum of each block's number, as the last of `blocks` to arrive reads them; out[1] += 1 in that
/// block.
void probe_last_block(Stream stream, Index blocks, Span<float> out);

/// out[block, r] = the number of the block that has rank r in the same cluster. Blocks tell each other
/// through global memory, or through shared memory.
void probe_cluster_barrier(Stream stream, Matrix<float> out);
void probe_cluster_memory(Stream stream, Matrix<float> out);

}  // namespace weir::test
