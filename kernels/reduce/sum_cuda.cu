// A thread for each column would leave a GPU idle on a tall matrix, such as a bias's gradient. There a block
// owns 32 columns of up to 1,024 rows, its warps share the rows, and the first adds up their sums.

#include "kernels/reduce/reduce.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/reduce/levels.h"

WEIR_BEGIN_KERNELS

inline constexpr int kSumWarps = 16;

struct AcrossWarps : Level {
  static constexpr Index kBlock = 1024;
  WEIR_ANYWHERE Index strips() const { return ceil_div(sum.out.columns, kWarpSize); }
};

__global__ void __launch_bounds__(kSumWarps* kWarpSize) sum_strip(const __grid_constant__ AcrossWarps k) {
  const Index out_row = blockIdx.x / k.strips();
  const Lanes at{blockIdx.x % k.strips() * kWarpSize + lane()};
  const Matrix<const float> rows = k.rows_of(out_row);
  const bool inside = at.column < rows.columns;
  float total = 0;
#pragma unroll 8
  for (Index r = warp(); r < (inside ? rows.rows : 0); r += kSumWarps) total += at(rows.row(r));

  float* totals = shared_memory<float>();
  totals[threadIdx.x] = total;
  __syncthreads();
  if (warp() != 0 || !inside) return;
  for (int other = 1; other < kSumWarps; ++other) total += totals[other * kWarpSize + lane()];
  write(k.sum.write, at, k.sum.out.row(out_row), k.sum.scale * total);
}

inline void execute(Target, Stream stream, const AcrossWarps& k) {
  constexpr int kThreads = kSumWarps * kWarpSize;
  launch(sum_strip, {k.sum.out.rows * k.strips(), kThreads, kThreads * sizeof(float)}, stream, k);
}

inline void execute(Target, Stream stream, const Sum& k) {
  if (AlongNumbers::fits(k)) {
    sum_in_levels<AlongNumbers>(stream, k);
  } else if (k.in.rows() <= DownColumns::kBlock) {
    sum_in_levels<DownColumns>(stream, k);
  } else {
    sum_in_levels<AcrossWarps>(stream, k);
  }
}

WEIR_END_KERNELS

WEIR_KERNEL(Sum)
