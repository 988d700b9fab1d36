// Small products, whose launch costs more than their arithmetic. One launch does up to two, reads fp32
// operands where they lie, and needs no alignment.
//
//   block   a [32, 32] tile of the output, and a share of the depth if the tiles would not fill the card
//   warp    half of the tile, over a quarter of each round of 128 along the depth
//   thread  [4, 4] sums; while loading, 16 rows of one stored column of each operand, all in flight at once

#include <algorithm>

#include "kernels/matmul/paths_cuda.h"
#include "kernels/portable.h"
#include "kernels/simt/bf16.h"
#include "kernels/simt/last_block.h"

namespace weir::kernels::gpu::matmul {
namespace {

constexpr int kTile = 32;
constexpr int kRound = 128;
constexpr int kQuarters = 4;
constexpr int kLoads = kTile * kRound / kBlockThreads;
constexpr Index kWantedBlocks = 256;  // the same on every card, and so is the order of each sum
constexpr Index kMostShares = 32;

struct Product {
  Source a;
  bool a_transposed = false;
  Source b;
  bool b_transposed = false;
  Joined<float> out;
  Span<const float> bias;
  Activation activation = Activation::kIdentity;
  bool rounded = false;

  WEIR_ANYWHERE Index depth() const { return a_transposed ? a.values.rows : a.values.columns; }
};

/// A product, cut into blocks.
struct Job {
  Product product;
  unsigned row_tiles = 0;
  unsigned column_tiles = 0;
  unsigned shares = 0;
  Index share_depth = 0;
  Index blocks = 0;
  float4* partial = nullptr;     ///< [tiles, shares, threads], if there are several shares
  unsigned* counters = nullptr;  ///< [tiles], likewise
};

struct Jobs {
  Job first;
  Job second;
};

/// Padded, so that lanes that store at different depths use different banks.
using Panel = float[kRound][kTile + 4];

struct Shared {
  Panel a;  // and afterwards, the quarters' sums
  Panel b;
  unsigned arrival;
};

WEIR_INLINE float4& four(float& first) { return reinterpret_cast<float4&>(first); }

WEIR_INLINE void add_to(float4& sum, float4 x, float scale = 1) {
  sum = make_float4(fmaf(scale, x.x, sum.x), fmaf(scale, x.y, sum.y), fmaf(scale, x.z, sum.z),
                    fmaf(scale, x.w, sum.w));
}

/// A thread's part of a panel, on its way from global to shared memory. Lanes stand on stored columns.
struct Strip {
  float values[kLoads];
  bool deep_rows;  // whether the depth runs down the stored rows

  WEIR_INLINE int own_row() const { return threadIdx.x / (deep_rows ? kTile : kRound) * kLoads; }
  WEIR_INLINE int own_column() const { return threadIdx.x % (deep_rows ? kTile : kRound); }

  /// `outer` is the tile's first row of a, or its first column of b.
  WEIR_INLINE Strip(const Source& source, bool depth_runs_down, Index item, Index outer, Index depth)
      : deep_rows(depth_runs_down) {
    const Index row = (deep_rows ? depth : outer) + own_row();
    const Index column = (deep_rows ? outer : depth) + own_column();
    const int count = column < source.values.columns ? min(source.values.rows - row, Index{kLoads}) : 0;
#pragma unroll
    for (int i = 0; i < kLoads; ++i) values[i] = i < count ? 1 : 0;
    if (count <= 0) return;
    const auto from = source.values.column(item, column);
    if (from.top == nullptr) return;
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i < count) values[i] = from.top[(row + i) * from.stride];
    }
    if (!source.gate) return;
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i < count) values[i] *= source.gate(row + i, column) > 0 ? 1.0F : 0.0F;
    }
  }

  WEIR_INLINE void store(Panel& panel, bool rounded) {
    if (rounded) {
#pragma unroll
      for (float& value : values) value = widen(to_bf16(value));
    }
    if (deep_rows) {
#pragma unroll
      for (int i = 0; i < kLoads; ++i) panel[own_row() + i][own_column()] = values[i];
    } else {
#pragma unroll
      for (int i = 0; i < kLoads; i += 4) {
        four(panel[own_column()][own_row() + i]) =
            make_float4(values[i], values[i + 1], values[i + 2], values[i + 3]);
      }
    }
  }
};

struct Corner {
  Index item;
  Index row;
  Index column;
};

/// The tile's sums from `begin` to `end` along the depth. A thread gets four neighbours in a row of them.
WEIR_INLINE float4 sum_tile(const Product& p, Corner at, Index begin, Index end, Shared& shared) {
  const int quarter = threadIdx.x / (kBlockThreads / kQuarters);
  const int row = threadIdx.x / 8 % 8 * 4;
  const int column = threadIdx.x % 8 * 4;
  const bool needed = at.row + row < p.out.rows && at.column + column < p.out.columns;
  float4 sums[4] = {};
  for (Index first = begin; first < end; first += kRound) {
    Strip a(p.a, p.a_transposed, at.item, at.row, first);
    Strip b(p.b, !p.b_transposed, at.item, at.column, first);
    a.store(shared.a, p.rounded);
    b.store(shared.b, p.rounded);
    __syncthreads();
    const int depth = needed ? min(end - first, Index{kRound}) : 0;
#pragma unroll 4
    for (int d = quarter; d < depth; d += kQuarters) {
      const float4 left = four(shared.a[d][row]);
      const float4 right = four(shared.b[d][column]);
      add_to(sums[0], right, left.x);
      add_to(sums[1], right, left.y);
      add_to(sums[2], right, left.z);
      add_to(sums[3], right, left.w);
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) four(shared.a[quarter * kTile + row + i][column]) = sums[i];
  __syncthreads();
  float4 total{};
#pragma unroll
  for (int q = 0; q < kQuarters; ++q) add_to(total, four(shared.a[q * kTile + threadIdx.x / 8][column]));
  return total;
}

/// All four old values are loaded before any is stored, so that their latencies overlap.
WEIR_INLINE void finish(const Product& p, Corner at, float4 sums) {
  const Index row = at.row + threadIdx.x / 8;
  float values[4] = {sums.x, sums.y, sums.z, sums.w};
  float* places[4] = {};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Index column = at.column + threadIdx.x % 8 * 4 + i;
    if (row >= p.out.rows || column >= p.out.columns) continue;
    const auto to = p.out.column(at.item, column);
    if (to.top == nullptr) continue;
    places[i] = to.top + row * to.stride;
    values[i] += (p.bias ? p.bias[column] : 0) + (to.write == Write::kAdd ? *places[i] : 0);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (places[i] != nullptr) *places[i] = p.activation == Activation::kRelu ? relu(values[i]) : values[i];
  }
}

__global__ void __launch_bounds__(kBlockThreads, 2) multiply_tiles(const __grid_constant__ Jobs jobs) {
  const bool second = blockIdx.x >= jobs.first.blocks;
  const Job& job = second ? jobs.second : jobs.first;
  const unsigned block = blockIdx.x - (second ? jobs.first.blocks : 0);
  const unsigned tile = block / job.shares;
  const Corner at{tile / job.column_tiles / job.row_tiles,
                  Index{tile / job.column_tiles % job.row_tiles} * kTile,
                  Index{tile % job.column_tiles} * kTile};
  const Index begin = block % job.shares * job.share_depth;
  Shared& shared = *shared_memory<Shared>();
  float4 sums = sum_tile(job.product, at, begin, min(begin + job.share_depth, job.product.depth()), shared);
  if (job.shares > 1) {
    job.partial[block * kBlockThreads + threadIdx.x] = sums;
    if (!arrives_last(job.counters + tile, job.shares, shared.arrival)) return;
    sums = {};
#pragma unroll 8
    for (unsigned share = 0; share < job.shares; ++share)
      add_to(sums, job.partial[(tile * job.shares + share) * kBlockThreads + threadIdx.x]);
  }
  finish(job.product, at, sums);
}

/// Sharing a tile costs about as much as a round, so no share is less than two.
Job cut(const Product& p) {
  const Index row_tiles = ceil_div(p.out.rows, kTile);
  const Index column_tiles = ceil_div(p.out.columns, kTile);
  const Index tiles = p.out.count * row_tiles * column_tiles;
  if (tiles == 0) return {};
  const Index wanted = std::clamp<Index>(kWantedBlocks / tiles, 1, kMostShares);
  const Index share_depth = kRound * std::max<Index>(2, ceil_div(p.depth(), wanted * kRound));
  const Index shares = std::max<Index>(1, ceil_div(p.depth(), share_depth));
  return {p,
          static_cast<unsigned>(row_tiles),
          static_cast<unsigned>(column_tiles),
          static_cast<unsigned>(shares),
          share_depth,
          tiles * shares};
}

/// The first product's blocks start first, so it should be the deeper one.
void multiply(Stream stream, const Product& first, const Product& second = {}) {
  Jobs jobs{cut(first), cut(second)};
  Scratch<float4> partial[2];
  for (const int i : {0, 1}) {
    Job& job = i == 0 ? jobs.first : jobs.second;
    if (job.shares <= 1) continue;
    partial[i] = {stream, job.blocks * kBlockThreads};
    job.partial = partial[i].data();
    job.counters = arrival_counters(stream) + i * kWantedBlocks;
  }
  launch(multiply_tiles, {jobs.first.blocks + jobs.second.blocks, kBlockThreads, sizeof(Shared)}, stream,
         jobs);
}

Product product_of(Stream stream, const Matmul& k) {
  return {{k.a.values},     k.a.transposed, {k.b.values}, k.b.transposed,
          {k.out, k.write}, k.bias,         k.activation, rounds(stream, k.precision)};
}

/// [grad_weight, grad_bias] = grad_out' [x, 1]
Product parameter_gradients(Stream stream, const LinearBackward& k) {
  const Linear& f = k.forward;
  Product p{.a = grad_before_activation(k), .a_transposed = true, .rounded = rounds(stream, f.precision)};
  if (k.grad_weight.values) {
    p.b.values = f.parts;
    p.out.append({k.grad_weight.values}, k.grad_weight.write);
  }
  if (k.grad_bias.values) {
    p.b.values.append({{nullptr, f.out.rows, 1}});
    p.out.append({{k.grad_bias.values.data, f.out.columns, 1}}, k.grad_bias.write);
  }
  return p;
}

/// [grad_parts] = grad_out weight
Product input_gradients(Stream stream, const LinearBackward& k) {
  const Linear& f = k.forward;
  if (std::ranges::none_of(k.grad_parts, [](const Gradient& part) { return !!part.values; })) return {};
  Product p{.a = grad_before_activation(k),
            .b = {Matrices<const float>{f.weight}},
            .rounded = rounds(stream, f.precision)};
  for (std::size_t i = 0; i < f.parts.size(); ++i) {
    const auto& [values, write] = k.grad_parts[i];
    p.out.append({{values.data, f.out.rows, f.parts[i].columns, values.stride}}, write);
  }
  return p;
}

}  // namespace

// The limits are estimates: about four rounds for each multiprocessor of an H100, or sixteen where the
// library has no tensor cores to use either.
bool is_small(Index count, Index m, Index k, Index n, bool rounded) {
  return count * ceil_div(m, kTile) * ceil_div(n, kTile) * ceil_div(k, kRound) <= (rounded ? 512 : 2048);
}

void in_one_launch(Stream stream, const Matmul& k) { multiply(stream, product_of(stream, k)); }

void in_one_launch(Stream stream, const MatmulPair& k) {
  if (k.first.out.first.data != k.second.out.first.data) {
    multiply(stream, product_of(stream, k.second), product_of(stream, k.first));
    return;
  }
  in_one_launch(stream, k.first);
  in_one_launch(stream, k.second);
}

void in_one_launch(Stream stream, const Linear& k) {
  if (!can_join(k)) {
    run_in_steps(stream, k);
    return;
  }
  multiply(stream, {.a = {k.parts},
                    .b = {Matrices<const float>{k.weight}},
                    .b_transposed = true,
                    .out = Matrices<float>{k.out},
                    .bias = k.bias,
                    .activation = k.activation,
                    .rounded = rounds(stream, k.precision)});
}

void in_one_launch(Stream stream, const LinearBackward& k) {
  if (!can_join(k.forward) || gradients_overlap(k)) {
    run_in_steps(stream, k);
    return;
  }
  multiply(stream, parameter_gradients(stream, k), input_gradients(stream, k));
}

}  // namespace weir::kernels::gpu::matmul
