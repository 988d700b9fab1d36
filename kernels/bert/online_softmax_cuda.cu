// Rung two, an online softmax: keys and values pass through shared memory a tile at a time, and each
// query keeps a running maximum, total and output, so no [length, length] matrix exists.
//
//   block   32 queries of one head of one sequence
//   warp    8 of those queries, so that each value read from shared memory serves 8 products
//   thread  one key of the tile while scoring, and then every 32nd column of the output

#include "kernels/bert/paths_cuda.h"
#include "kernels/ladder.h"

namespace weir::kernels::gpu::bert {
namespace {

constexpr int kTileTokens = kWarpSize;
constexpr int kWarpQueries = 8;
constexpr int kAttentionThreads = kTileTokens / kWarpQueries * kWarpSize;

/// A block's shared memory, for heads of up to `Width` columns.
template <int Width>
struct AttentionTiles {
  float queries[kTileTokens][Width];
  float keys[kTileTokens][Width + 4];  // padded, so that lanes on different rows read different banks
  float values[kTileTokens][Width];
  float weights[kTileTokens][kTileTokens];
};

/// The rows from `first` on, with zeros for rows and columns that `from` lacks.
template <int Width, int Stride, class T>
WEIR_INLINE void load_tile(Matrix<const T> from, Index first, float (&tile)[kTileTokens][Stride]) {
  for (int i = static_cast<int>(threadIdx.x); i < kTileTokens * Width; i += kAttentionThreads) {
    const int row = i / Width;
    const int column = i % Width;
    tile[row][column] =
        first + row < from.rows && column < from.columns ? widen(from(first + row, column)) : 0;
  }
}

WEIR_INLINE float4 load_four(const float* values) { return *reinterpret_cast<const float4*>(values); }

WEIR_INLINE void add_dot(float& sum, float4 a, float4 b) {
  sum = fmaf(a.x, b.x, fmaf(a.y, b.y, fmaf(a.z, b.z, fmaf(a.w, b.w, sum))));
}

/// A thread's share of the running softmax of its warp's queries.
template <int Width>
struct RunningSoftmax {
  static constexpr int kColumns = Width / kWarpSize;

  float top[kWarpQueries];
  float total[kWarpQueries] = {};  // over this lane's keys only
  float out[kWarpQueries][kColumns] = {};

  WEIR_INLINE RunningSoftmax() {
#pragma unroll
    for (float& value : top) value = -INFINITY;
  }

  WEIR_INLINE static int query(int number) { return warp() * kWarpQueries + number; }

  /// Writes the tile's weights, and rescales all that came before to the new maximum.
  WEIR_INLINE void weigh_keys(AttentionTiles<Width>& tiles, bool key_exists, float scale) {
    float scores[kWarpQueries] = {};
#pragma unroll 4
    for (int column = 0; column < Width; column += 4) {
      const float4 key = load_four(&tiles.keys[lane()][column]);
#pragma unroll
      for (int q = 0; q < kWarpQueries; ++q)
        add_dot(scores[q], load_four(&tiles.queries[query(q)][column]), key);
    }
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q) {
      const float score = key_exists ? scores[q] * scale : -INFINITY;
      const float new_top = fmaxf(top[q], across_warp(score, [](float a, float b) { return fmaxf(a, b); }));
      const float shrink = expf(top[q] - new_top);
      const float weight = expf(score - new_top);
      tiles.weights[query(q)][lane()] = weight;
      top[q] = new_top;
      total[q] = total[q] * shrink + weight;
#pragma unroll
      for (float& value : out[q]) value *= shrink;
    }
  }

  WEIR_INLINE void add_values(const AttentionTiles<Width>& tiles) {
#pragma unroll 2
    for (int key = 0; key < kTileTokens; key += 4) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        const auto value = [&](int step) { return tiles.values[key + step][c * kWarpSize + lane()]; };
        const float4 values = make_float4(value(0), value(1), value(2), value(3));
#pragma unroll
        for (int q = 0; q < kWarpQueries; ++q)
          add_dot(out[q][c], load_four(&tiles.weights[query(q)][key]), values);
      }
    }
  }

  template <class T>
  WEIR_INLINE void store(Matrix<T> to) const {
#pragma unroll
    for (int q = 0; q < kWarpQueries; ++q) {
      const float share = 1 / across_warp(total[q], [](float a, float b) { return a + b; });
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        const int column = c * kWarpSize + lane();
        if (query(q) < to.rows && column < to.columns) narrow(to(query(q), column), out[q][c] * share);
      }
    }
  }
};

template <int Width, class T>
__global__ void __launch_bounds__(kAttentionThreads, 3) attend(const __grid_constant__ PackedAttention<T> k) {
  const QueryTile<T, kTileTokens> own(k);
  if (own.is_idle()) return;
  const auto& [head, first_query] = own;
  const Index length = own.length();

  auto& tiles = *shared_memory<AttentionTiles<Width>>();
  const float scale = 1 / sqrtf(static_cast<float>(head.out.columns));
  const bool has_queries = first_query + warp() * kWarpQueries < length;
  RunningSoftmax<Width> softmax;
  load_tile<Width>(head.queries, first_query, tiles.queries);
  for (Index first_key = 0; first_key < length; first_key += kTileTokens) {
    load_tile<Width>(head.keys, first_key, tiles.keys);
    load_tile<Width>(head.values, first_key, tiles.values);
    __syncthreads();
    if (has_queries) {
      softmax.weigh_keys(tiles, first_key + lane() < length, scale);
      __syncwarp();
      softmax.add_values(tiles);
    }
    __syncthreads();
  }
  if (has_queries) softmax.store(head.out.row_range(first_query, length - first_query));
}

template <int Width, class T>
void launch_attention(Stream stream, const PackedAttention<T>& k) {
  launch(attend<Width, T>,
         {QueryTile<T, kTileTokens>::blocks(k), kAttentionThreads, sizeof(AttentionTiles<Width>)}, stream, k);
}

}  // namespace

template <class T>
void online_softmax(Stream stream, const PackedAttention<T>& k) {
  PathLog::note("bert/online_softmax");
  const Index width = k.head_width();
  require(width <= 128, "a head of ", width,
          " columns is too wide for attention on a GPU, which takes up to 128");
  if (width <= 32) {
    launch_attention<32>(stream, k);
  } else if (width <= 64) {
    launch_attention<64>(stream, k);
  } else {
    launch_attention<128>(stream, k);
  }
}

template void online_softmax(Stream, const PackedAttention<float>&);
template void online_softmax(Stream, const PackedAttention<Bf16>&);

}  // namespace weir::kernels::gpu::bert

WEIR_BEGIN_KERNELS

inline void execute(Target, Stream stream, const PackedAttention<float>& k) {
  bert::online_softmax(stream, k);
}

WEIR_END_KERNELS

WEIR_KERNEL(PackedAttention<float>)
