// Rounds a large product's operands to bf16. The same pass joins a layer's parts, applies ReLU's gate to a
// gradient, and sums that gradient's columns for the bias.
//
//   block   64 columns of at least 128 rows
//   warp    4 rows at a time
//   thread  8 neighbours in a row: two loads and one store of 16 bytes

#include <algorithm>

#include "kernels/matmul/paths_cuda.h"
#include "kernels/simt/bf16.h"
#include "kernels/simt/last_block.h"

namespace weir::kernels::gpu::matmul {
namespace {

constexpr int kColumns = 64;
constexpr int kPassRows = kBlockThreads / (kColumns / 8);
constexpr int kPassesInFlight = 4;
constexpr Index kMostBands = 256;  // one block adds up this many sums for each column

/// A rounding, cut into strips of columns and bands of rows.
struct Job {
  Rounding rounding;
  unsigned strips = 0;
  unsigned bands = 0;
  Index band_rows = 0;
  Index blocks = 0;
  float* partial = nullptr;      ///< [strips, bands, kColumns], if there are column sums
  unsigned* counters = nullptr;  ///< [strips], likewise
};

struct Jobs {
  Job first;
  Job second;
};

struct Shared {
  float sums[kPassRows][kColumns];
  unsigned arrival;
};

/// A thread's 8 columns.
struct Place {
  Index item;
  Index column;
  Index first_row;
  Index end_row;
};

/// For columns that lie in one part, on 16 bytes.
WEIR_INLINE void round_aligned(const Rounding& k, Place at, Joined<const float>::Column from, Eight& sums) {
  const Matrix<const float> gate = k.source.gate;
  for (Index first = at.first_row; first < at.end_row; first += kPassesInFlight * kPassRows) {
    Eight rows[kPassesInFlight] = {};
    Eight gates[kPassesInFlight] = {};
#pragma unroll
    for (int pass = 0; pass < kPassesInFlight; ++pass) {
      const Index row = first + pass * kPassRows;
      if (row < at.end_row) rows[pass] = Eight::load(from.top + row * from.stride);
      if (row < at.end_row && gate) gates[pass] = Eight::load(&gate(row, at.column));
    }
#pragma unroll
    for (int pass = 0; pass < kPassesInFlight; ++pass) {
      const Index row = first + pass * kPassRows;
      if (row >= at.end_row) break;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (gate) rows[pass].values[i] *= gates[pass].values[i] > 0 ? 1.0F : 0.0F;
        sums.values[i] += rows[pass].values[i];
      }
      rows[pass].store(&k.out[at.item](row, at.column));
    }
  }
}

WEIR_INLINE void round_anywhere(const Rounding& k, Place at, Eight& sums) {
  const auto& [values, gate] = k.source;
  for (Index row = at.first_row; row < at.end_row; row += kPassRows) {
    Eight eight{};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (at.column + i >= values.columns) continue;
      const auto from = values.column(at.item, at.column + i);
      eight.values[i] = from.top[row * from.stride] * (!gate || gate(row, at.column + i) > 0 ? 1.0F : 0.0F);
      sums.values[i] += eight.values[i];
    }
    eight.store(&k.out[at.item](row, at.column));
  }
}

WEIR_INLINE void round_columns(const Rounding& k, Place at, Eight& sums) {
  const auto& [values, gate] = k.source;
  if (at.column >= values.columns) return;
  const auto from = values.column(at.item, at.column);
  if (at.column + 8 <= values.columns && values.part_of(at.column) == values.part_of(at.column + 7) &&
      starts_on_16_bytes(from.top, from.stride) && starts_on_16_bytes(gate.data, gate.stride)) {
    round_aligned(k, at, from, sums);
  } else {
    round_anywhere(k, at, sums);
  }
}

/// In the first 64 threads, the sum of that column over the first `rows` of shared memory.
WEIR_INLINE float sum_down(const Shared& shared, int rows) {
  __syncthreads();
  float total = 0;
  for (int row = 0; row < rows && threadIdx.x < kColumns; ++row) total += shared.sums[row][threadIdx.x];
  return total;
}

WEIR_INLINE void sum_columns(const Job& job, unsigned strip, unsigned band, const Eight& own) {
  Shared& shared = *shared_memory<Shared>();
#pragma unroll
  for (int i = 0; i < 8; ++i) shared.sums[threadIdx.x / 8][threadIdx.x % 8 * 8 + i] = own.values[i];
  float* partial = job.partial + Index{strip} * job.bands * kColumns + threadIdx.x % kColumns;
  const float of_band = sum_down(shared, kPassRows);
  if (threadIdx.x < kColumns) partial[band * kColumns] = of_band;
  if (!arrives_last(job.counters + strip, job.bands, shared.arrival)) return;

  constexpr int kGroups = kBlockThreads / kColumns;
  float of_group = 0;
#pragma unroll 8
  for (unsigned i = threadIdx.x / kColumns; i < job.bands; i += kGroups) of_group += partial[i * kColumns];
  shared.sums[threadIdx.x / kColumns][threadIdx.x % kColumns] = of_group;
  const float total = sum_down(shared, kGroups);
  const auto& [to, write] = job.rounding.column_sums;
  const Index column = Index{strip} * kColumns + threadIdx.x;
  if (threadIdx.x < kColumns && column < to.columns)
    to(0, column) = total + (write == Write::kAdd ? to(0, column) : 0);
}

__global__ void __launch_bounds__(kBlockThreads, 2) round_blocks(const __grid_constant__ Jobs jobs) {
  const bool second = blockIdx.x >= jobs.first.blocks;
  const Job& job = second ? jobs.second : jobs.first;
  const unsigned block = blockIdx.x - (second ? jobs.first.blocks : 0);
  const unsigned strip = block % job.strips;
  const unsigned band = block / job.strips % job.bands;
  Eight sums{};
  round_columns(
      job.rounding,
      {block / job.strips / job.bands, Index{strip} * kColumns + threadIdx.x % 8 * 8,
       band * job.band_rows + threadIdx.x / 8, min((band + 1) * job.band_rows, job.rounding.out.rows())},
      sums);
  if (job.partial != nullptr) sum_columns(job, strip, band, sums);
}

}  // namespace

void round_operands(Stream stream, std::initializer_list<Rounding> roundings) {
  Jobs jobs;
  Scratch<float> partial;
  Job* job = &jobs.first;
  for (const Rounding& k : roundings) {
    const Index fewest = k.column_sums.values ? ceil_div(k.out.rows(), kMostBands) : 1;
    const Index band_rows = round_up(std::max<Index>(fewest, 1), kPassesInFlight * kPassRows);
    const Index strips = ceil_div(k.out.columns(), kColumns);
    const Index bands = ceil_div(k.out.rows(), band_rows);
    *job = {k, static_cast<unsigned>(strips), static_cast<unsigned>(bands), band_rows,
            k.out.count * strips * bands};
    if (k.column_sums.values) {
      require(strips <= kArrivalCounters && roundings.size() == 1, "cannot sum the columns of ", k.out);
      partial = {stream, job->blocks * kColumns};
      job->partial = partial.data();
      job->counters = arrival_counters(stream);
    }
    job = &jobs.second;
  }
  launch(round_blocks, {jobs.first.blocks + jobs.second.blocks, kBlockThreads, sizeof(Shared)}, stream, jobs);
}

}  // namespace weir::kernels::gpu::matmul

WEIR_BEGIN_KERNELS

inline void execute(Target, Stream stream, const RoundToBf16& k) {
  matmul::round_operands(stream, {{{Matrices<const float>{k.values}}, {k.out}}});
}

WEIR_END_KERNELS

WEIR_KERNEL(RoundToBf16)
