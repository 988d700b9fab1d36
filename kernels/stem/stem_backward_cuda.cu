// Many rows add to the same row of the weight's gradient, and floating-point atomics would make their order
// vary.
//
//   block   one feature, 32 columns, and one batch of rows
//   warp    a share of those rows, and a private table of the feature's rows in shared memory
//   thread  one column of that table, so nobody else touches it, and no two lanes share a bank
//
// The first warp then adds up the copies, and a `Sum` adds up the batches.

#include <algorithm>

#include "kernels/reduce/reduce.h"
#include "kernels/stem/stem.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

inline constexpr Index kBatchRows = 512;
inline constexpr int kRowsInFlight = 8;

__global__ void __launch_bounds__(kBlockThreads)
    table_gradients(const __grid_constant__ StemBackward k, Matrices<float> partial) {
  const Index strips = ceil_div(k.grad_out.columns, kWarpSize);
  const Index feature = blockIdx.x % k.code.features();
  const Index strip = blockIdx.x / k.code.features() % strips;
  const Index batch = blockIdx.x / k.code.features() / strips;
  const Lanes at{strip * kWarpSize + lane()};
  const bool inside = at.column < k.grad_out.columns;

  const Index warps = blockDim.x / kWarpSize;
  const Index table_rows = k.code.width(feature);
  const Index first = k.code.offsets[feature];
  const Matrices<float> copies{
      {shared_memory<float>(), table_rows, kWarpSize}, warps, table_rows * kWarpSize};
  const Matrix<float> own = copies[warp()];
  for (Index row = 0; row < table_rows; ++row) own(row, lane()) = 0;

  const Index batch_end = (batch + 1) * kBatchRows;
  const Index end = batch_end < k.grad_out.rows ? batch_end : k.grad_out.rows;
  for (Index row = batch * kBatchRows + warp(); inside && row < end; row += kRowsInFlight * warps) {
    Code::Point points[kRowsInFlight];
    float grads[kRowsInFlight];
#pragma unroll
    for (int i = 0; i < kRowsInFlight; ++i) {  // past the end it loads the last row again
      const Index loaded = min(row + i * warps, end - 1);
      grads[i] = at(k.grad_out.row(loaded));
      points[i] = k.code.locate(loaded, feature);
    }
#pragma unroll
    for (int i = 0; i < kRowsInFlight; ++i) {
      if (row + i * warps >= end) break;
      const auto [column, share, splits] = points[i];
      if (splits) own(column - first - 1, lane()) += (1 - share) * grads[i];
      own(column - first, lane()) += share * grads[i];
    }
  }
  __syncthreads();

  if (warp() != 0 || !inside) return;
  for (Index row = 0; row < table_rows; ++row) {
    float total = 0;
    for (Index copy = 0; copy < warps; ++copy) total += copies[copy](row, lane());
    at.store(partial[batch].row(first + row), total);
  }
}

inline void execute(Target, Stream stream, const StemBackward& k) {
  const Index table_bytes = std::max<Index>(k.code.widest, 1) * kWarpSize * static_cast<Index>(sizeof(float));
  const Index warps = std::min<Index>(kBlockThreads / kWarpSize, cuda::kPlainSharedBytes / table_bytes);
  require(warps > 0, "a feature of ", k.code.widest, " code columns is too wide for a GPU's shared memory");
  require(k.grad_weight.stride == k.grad_weight.columns, "the stem's weight gradient must be contiguous");

  const Index batches = ceil_div(k.grad_out.rows, kBatchRows);
  const Index size = k.grad_weight.size();
  const Scratch<float> partial(stream, batches * size);
  const Index blocks = k.code.features() * ceil_div(k.grad_out.columns, kWarpSize) * batches;
  launch(table_gradients, {blocks, static_cast<int>(warps * kWarpSize), warps * table_bytes}, stream, k,
         partial.matrices(batches, k.grad_weight.rows, k.grad_weight.columns));
  run(stream, add_rows(partial.matrix(batches, size), {k.grad_weight.data, size}));
}

WEIR_END_KERNELS

WEIR_KERNEL(StemBackward)
