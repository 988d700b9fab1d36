// A thread for each column would leave a GPU idle on a tall matrix, such as a bias's gradient. There a block
// owns 32 columns of a band of rows, and its warps share those rows. The last block to finish adds up the
// bands.

#include "kernels/reduce/reduce.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/reduce/levels.h"
#include "kernels/simt/last_block.h"

WEIR_BEGIN_KERNELS

inline constexpr int kSumWarps = kBlockThreads / kWarpSize;
inline constexpr Index kBandRows = 256;

struct InBands : Level {
  static constexpr Index kBlock = 256 * kBandRows;
  WEIR_ANYWHERE Index strips() const { return ceil_div(sum.out.columns, kWarpSize); }
};

struct WarpTotals {
  float of[kSumWarps][kWarpSize];
  unsigned arrival;
};

/// The first warp gets the sums of the lanes' columns.
WEIR_INLINE float sum_in_block(Matrix<const float> rows, Lanes at) {
  float total = 0;
#pragma unroll 8
  for (Index r = warp(); r < (at.column < rows.columns ? rows.rows : 0); r += kSumWarps)
    total += at(rows.row(r));
  WarpTotals& totals = *shared_memory<WarpTotals>();
  totals.of[warp()][lane()] = total;
  __syncthreads();
  for (int other = 1; warp() == 0 && other < kSumWarps; ++other) total += totals.of[other][lane()];
  return total;
}

/// `partial` is [rows of the output, bands, columns].
__global__ void __launch_bounds__(kBlockThreads)
    sum_band(const __grid_constant__ InBands k, Matrices<float> partial, unsigned* counters) {
  const auto bands = static_cast<unsigned>(partial.rows());
  const Index band = blockIdx.x % bands;
  const Index task = blockIdx.x / bands;
  const Index out_row = task / k.strips();
  const Lanes at{task % k.strips() * kWarpSize + lane()};
  const bool writes = warp() == 0 && at.column < k.sum.out.columns;

  const Matrix<const float> rows = k.rows_of(out_row);
  const Index first = rows.rows * band / bands;
  float total = sum_in_block(rows.row_range(first, rows.rows * (band + 1) / bands - first), at);
  if (bands > 1) {
    if (writes) at.store(partial[out_row].row(band), total);
    if (!arrives_last(counters + task, bands, shared_memory<WarpTotals>()->arrival)) return;
    total = sum_in_block(partial[out_row], at);
  }
  if (writes) write(k.sum.write, at, k.sum.out.row(out_row), k.sum.scale * total);
}

inline void execute(Target, Stream stream, const InBands& k) {
  const Matrix<float>& out = k.sum.out;
  const Index tasks = out.rows * k.strips();
  const Index bands = tasks <= kArrivalCounters ? ceil_div(k.block, kBandRows) : 1;  // else the card is full
  const Scratch<float> partial(stream, bands * out.size());
  launch(sum_band, {tasks * bands, kBlockThreads, sizeof(WarpTotals)}, stream, k,
         partial.matrices(out.rows, bands, out.columns), arrival_counters(stream));
}

inline void execute(Target, Stream stream, const Sum& k) {
  if (AlongNumbers::fits(k)) {
    sum_in_levels<AlongNumbers>(stream, k);
  } else if (k.in.rows() <= DownColumns::kBlock) {
    sum_in_levels<DownColumns>(stream, k);
  } else {
    sum_in_levels<InBands>(stream, k);
  }
}

WEIR_END_KERNELS

WEIR_KERNEL(Sum)
