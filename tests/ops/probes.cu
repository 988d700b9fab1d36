#include "tests/ops/probes.h"

#include "kernels/simt/cluster.h"
#include "kernels/simt/last_block.h"
#include "kernels/simt/shared_tiles.h"
#include "kernels/simt/tensor_core.h"

namespace weir::test {
namespace {

using namespace kernels::gpu;
using kernels::Bf16;

__global__ void round_values(Span<float> values, bool in_pairs) {
  const float value = values[lane()];
  values[lane()] = widen(in_pairs ? static_cast<Bf16>(to_bf16_pair(value, 7)) : to_bf16(value));
}

__global__ void multiply_tiles(Matrix<const float> left, Matrix<const float> right, Matrix<float> sum) {
  const int g = lane() / 4;
  const int t = lane() % 4;
  const auto along = [&](int row, int column) {
    return to_bf16_pair(left(row, column), left(row, column + 1));
  };
  const auto down = [&](int row) { return to_bf16_pair(right(row, g), right(row + 1, g)); };
  const auto element = [&](int i) -> float& { return sum(g + i / 2 * 8, 2 * t + i % 2); };
  SumFragment total{{element(0), element(1), element(2), element(3)}};
  multiply_add({{along(g, 2 * t), along(g + 8, 2 * t), along(g, 2 * t + 8), along(g + 8, 2 * t + 8)}},
               {{down(2 * t), down(2 * t + 8)}}, total);
  for (int i = 0; i < 4; ++i) element(i) = total.values[i];
}

/// The rows lie in shared memory in reverse, so that each lane's own address counts.
template <bool Transposed>
__global__ void load_rows(Matrix<const float> rows, Matrix<float> out) {
  Bf16* row = shared_memory<Bf16>() + 8 * (kWarpSize - 1 - lane());
  for (int i = 0; i < 8; ++i) row[i] = to_bf16(rows(lane(), i));
  __syncwarp();
  const LeftFragment loaded = load_matrices<Transposed>(row);
  for (int i = 0; i < 8; ++i) out(lane(), i) = widen(static_cast<Bf16>(loaded.pairs[i / 2] >> (i % 2 * 16)));
}

__global__ void round_rows(Matrix<const float> rows, Bf16* out) {
  for (int i = 0; i < 8; ++i) out[8 * lane() + i] = to_bf16(rows(lane(), i));
}

__global__ void copy_rows(const Bf16* rows, Matrix<float> early, Matrix<float> out) {
  Bf16* row = shared_memory<Bf16>() + 8 * lane();
  for (int i = 0; i < 8; ++i) row[i] = to_bf16(-1);
  __syncwarp();
  AsyncCopies copies;
  copies.start(row, rows + 8 * lane(), lane() % 3 != 0);
#ifdef WEIR_EMULATED
  for (int i = 0; i < 8; ++i) early(lane(), i) = widen(row[i]);
#endif
  copies.wait();
  for (int i = 0; i < 8; ++i) out(lane(), i) = widen(row[i]);
}

__global__ void add_when_last(unsigned* counter, Span<float> numbers, Span<float> out) {
  if (lane() == 1) numbers[blockIdx.x] = static_cast<float>(blockIdx.x);
  if (!arrives_last(counter, gridDim.x, *shared_memory<unsigned>()) || lane() != 2) return;
  out[0] = 0;
  for (Index i = 0; i < numbers.size; ++i) out[0] += numbers[i];
  out[1] += 1;
}

/// Thread r writes to the row of the block that has rank r, and then doubles a value that another block
/// wrote.
__global__ void meet_at_barrier(Matrix<float> out) {
  const unsigned rank = blockIdx.x % blockDim.x;
  out(blockIdx.x - rank + threadIdx.x, rank) = static_cast<float>(blockIdx.x) / 2;
  cluster_sync();
  out(blockIdx.x, threadIdx.x) *= 2;
}

__global__ void send_to_peers(Matrix<float> out) {
  auto* inbox = shared_memory<float>();
  cluster_sync();
  *in_block(lane(), inbox + blockIdx.x % blockDim.x) = static_cast<float>(blockIdx.x);
  cluster_sync();
  out(blockIdx.x, threadIdx.x) = inbox[threadIdx.x];
}

cuda::LaunchShape thread_per_peer(Matrix<float> out) {
  const int size = static_cast<int>(out.columns);
  return {out.rows, size, size * Index{sizeof(float)}, size};
}

}  // namespace

int gpu_architecture() { return cuda::architecture(round_values); }

void probe_rounding(Stream stream, Span<float> values, bool in_pairs) {
  launch(round_values, {1, static_cast<int>(values.size)}, stream, values, in_pairs);
}

void probe_product(Stream stream, Matrix<const float> left, Matrix<const float> right, Matrix<float> sum) {
  launch(multiply_tiles, {1, kWarpSize}, stream, left, right, sum);
}

void probe_matrix_load(Stream stream, Matrix<const float> rows, bool transposed, Matrix<float> out) {
  launch(transposed ? load_rows<true> : load_rows<false>, {1, kWarpSize, 16 * kWarpSize}, stream, rows, out);
}

void probe_async_copy(Stream stream, Matrix<const float> rows, Matrix<float> early, Matrix<float> out) {
  const Scratch<Bf16> rounded(stream, rows.size());
  launch(round_rows, {1, kWarpSize}, stream, rows, rounded.data());
  launch(copy_rows, {1, kWarpSize, 16 * kWarpSize}, stream, rounded.data(), early, out);
}

void probe_last_block(Stream stream, Index blocks, Span<float> out) {
  const Scratch<float> numbers(stream, blocks);
  launch(add_when_last, {blocks, kWarpSize, sizeof(unsigned)}, stream, arrival_counters(stream),
         numbers.span(), out);
}

void probe_cluster_barrier(Stream stream, Matrix<float> out) {
  launch(meet_at_barrier, thread_per_peer(out), stream, out);
}

void probe_cluster_memory(Stream stream, Matrix<float> out) {
  launch(send_to_peers, thread_per_peer(out), stream, out);
}

}  // namespace weir::test
