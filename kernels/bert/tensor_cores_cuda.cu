// Rung three: both products of the online softmax go to the tensor cores. The first one's sums lie in the
// lanes where the second wants its left operand, so scores never leave their registers.
//
//   block   64 queries of one head of one sequence, and 64 keys and values while it copies the next 64
//   warp    16 of those queries
//   thread  2 of those, and of each a quarter of the scores and of the output

#include "kernels/bert/paths_cuda.h"
#include "kernels/ladder.h"
#include "kernels/simt/shared_tiles.h"

namespace weir::kernels::gpu::bert {
namespace {

constexpr int kTileTokens = 64;
constexpr int kSide = 16;  // of what one `load_matrices` covers
constexpr int kSquares = kTileTokens / kSide;
constexpr int kThreads = kSquares * kWarpSize;

/// Rows are padded by 16 bytes, so that the 8 rows of a matrix lie in different banks.
template <int Width>
using Tile = Bf16[kTileTokens][Width + 8];

template <int Width>
struct Tiles {
  Tile<Width> queries;  // and at the end, the output
  Tile<Width> keys[2];
  Tile<Width> values[2];
};

/// The rows from `first` on, with zeros for those that `from` lacks.
template <int Width>
WEIR_INLINE void start_tile(AsyncCopies& copies, Matrix<const Bf16> from, Index first, Tile<Width>& tile) {
  constexpr int kAcross = Width / 8;
  const int column = threadIdx.x % kAcross * 8;
#pragma unroll
  for (int pass = 0; pass < kTileTokens * kAcross / kThreads; ++pass) {
    const int row = pass * (kThreads / kAcross) + threadIdx.x / kAcross;
    const bool exists = first + row < from.rows;
    copies.start(&tile[row][column], &from(exists ? first + row : 0, column), exists);
  }
}

/// A [16, 16] square of a tile, as its top left, bottom left, top right and bottom right quarters.
template <bool Transposed, int Stride>
WEIR_INLINE LeftFragment load_square(const Bf16 (&tile)[kTileTokens][Stride], int down, int across) {
  return load_matrices<Transposed>(&tile[down * kSide + lane() % kSide][across * kSide + lane() / kSide * 8]);
}

/// Combines the four lanes that share a row of sums.
template <class Combine>
WEIR_INLINE float across_row(float value, const Combine& combine) {
  value = combine(value, __shfl_xor_sync(kAllLanes, value, 1));
  return combine(value, __shfl_xor_sync(kAllLanes, value, 2));
}

/// A thread's share of the running softmax of its warp's queries. Sums 0 and 1 of a fragment are its first
/// query's, and 2 and 3 its second's.
template <int Width>
struct RunningSoftmax {
  static constexpr int kAcross = Width / kSide;
  using Scores = SumFragment[2 * kSquares];

  LeftFragment queries[kAcross];
  SumFragment out[2 * kAcross] = {};
  float top[2] = {-INFINITY, -INFINITY};
  float total[2] = {};  // over this lane's keys only

  WEIR_INLINE void load_queries(const Tile<Width>& tile) {
#pragma unroll
    for (int i = 0; i < kAcross; ++i) queries[i] = load_square<false>(tile, warp(), i);
  }

  /// Keys from `count` on score minus infinity.
  WEIR_INLINE void score(const Tile<Width>& keys, int count, Scores& scores) const {
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      if (square * kSide >= count) continue;
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        const LeftFragment key = load_square<false>(keys, square, i);
        multiply_add(queries[i], {{key.pairs[0], key.pairs[2]}}, scores[2 * square]);
        multiply_add(queries[i], {{key.pairs[1], key.pairs[3]}}, scores[2 * square + 1]);
      }
    }
    if (count == kTileTokens) return;
#pragma unroll
    for (int i = 0; i < 8 * kSquares; ++i) {
      if (i / 4 * 8 + lane() % 4 * 2 + i % 2 >= count) scores[i / 4].values[i % 4] = -INFINITY;
    }
  }

  /// Turns scores into weights, and rescales all that came before to the new maximum.
  WEIR_INLINE void weigh(Scores& scores) {
    const float scale = 1.44269504F / sqrtf(Width);  // to the base 2
#pragma unroll
    for (int query = 0; query < 2; ++query) {
      float new_top = top[query];
#pragma unroll
      for (const SumFragment& part : scores)
        new_top = fmaxf(new_top, fmaxf(part.values[2 * query], part.values[2 * query + 1]));
      new_top = across_row(new_top, [](float a, float b) { return fmaxf(a, b); });
      const float shrink = exp2f((top[query] - new_top) * scale);
      top[query] = new_top;
      total[query] *= shrink;
#pragma unroll
      for (int i = 2 * query; i < 2 * query + 2; ++i) {
#pragma unroll
        for (SumFragment& part : out) part.values[i] *= shrink;
#pragma unroll
        for (SumFragment& part : scores) {
          part.values[i] = exp2f((part.values[i] - new_top) * scale);
          total[query] += part.values[i];
        }
      }
    }
  }

  WEIR_INLINE void add_values(const Tile<Width>& values, int count, const Scores& weights) {
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      if (square * kSide >= count) continue;
      LeftFragment left;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const SumFragment& part = weights[2 * square + i / 2];
        left.pairs[i] = to_bf16_pair(part.values[i % 2 * 2], part.values[i % 2 * 2 + 1]);
      }
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        const LeftFragment value = load_square<true>(values, square, i);
        multiply_add(left, {{value.pairs[0], value.pairs[1]}}, out[2 * i]);
        multiply_add(left, {{value.pairs[2], value.pairs[3]}}, out[2 * i + 1]);
      }
    }
  }

  /// Through the warp's own rows of `staging`, so that each store is of 16 bytes.
  WEIR_INLINE void store(Tile<Width>& staging, Matrix<Bf16> to) const {
    __syncwarp();
#pragma unroll
    for (int query = 0; query < 2; ++query) {
      const float share = 1 / across_row(total[query], [](float a, float b) { return a + b; });
      auto* row = reinterpret_cast<std::uint32_t*>(staging[warp() * kSide + query * 8 + lane() / 4]);
#pragma unroll
      for (int i = 0; i < 2 * kAcross; ++i) {
        row[4 * i + lane() % 4] =
            to_bf16_pair(out[i].values[2 * query] * share, out[i].values[2 * query + 1] * share);
      }
    }
    __syncwarp();
#pragma unroll
    for (int pass = 0; pass < kAcross; ++pass) {
      const int piece = pass * kWarpSize + lane();
      const int row = warp() * kSide + piece / (Width / 8);
      const int column = piece % (Width / 8) * 8;
      if (row < to.rows)
        reinterpret_cast<Eight::Pairs&>(to(row, column)) =
            reinterpret_cast<Eight::Pairs&>(staging[row][column]);
    }
  }
};

template <int Width>
__global__ void __launch_bounds__(kThreads, 3) attend(const __grid_constant__ PackedAttention<Bf16> k) {
  const QueryTile<Bf16, kTileTokens> own(k);
  if (own.is_idle()) return;
  const int length = static_cast<int>(own.length());
  const bool has_queries = own.first_query + warp() * kSide < length;
  auto& tiles = *shared_memory<Tiles<Width>>();
  AsyncCopies copies;
  const auto start_keys = [&](int first) {
    start_tile<Width>(copies, own.head.keys, first, tiles.keys[first / kTileTokens % 2]);
    start_tile<Width>(copies, own.head.values, first, tiles.values[first / kTileTokens % 2]);
  };
  start_tile<Width>(copies, own.head.queries, own.first_query, tiles.queries);
  start_keys(0);

  RunningSoftmax<Width> softmax;
  for (int first = 0; first < length; first += kTileTokens) {
    copies.wait();
    __syncthreads();  // these tiles have arrived, and every warp is done with the other pair
    if (first + kTileTokens < length) start_keys(first + kTileTokens);
    if (!has_queries) continue;
    if (first == 0) softmax.load_queries(tiles.queries);
    const int count = min(length - first, kTileTokens);
    typename RunningSoftmax<Width>::Scores scores = {};
    softmax.score(tiles.keys[first / kTileTokens % 2], count, scores);
    softmax.weigh(scores);
    softmax.add_values(tiles.values[first / kTileTokens % 2], count, scores);
  }
  if (has_queries)
    softmax.store(tiles.queries, own.head.out.row_range(own.first_query, length - own.first_query));
}

template <int Width>
bool try_launch(Stream stream, const PackedAttention<Bf16>& k) {
  if (k.head_width() != Width || cuda::architecture(attend<Width>) < kTensorCoreArchitecture) return false;
  PathLog::note("bert/tensor_cores");
  launch(attend<Width>, {QueryTile<Bf16, kTileTokens>::blocks(k), kThreads, sizeof(Tiles<Width>)}, stream, k);
  return true;
}

}  // namespace

void tensor_cores(Stream stream, const PackedAttention<Bf16>& k) {
  if (!try_launch<64>(stream, k) && !try_launch<32>(stream, k)) online_softmax(stream, k);
}

}  // namespace weir::kernels::gpu::bert

WEIR_BEGIN_KERNELS

inline void execute(Target, Stream stream, const PackedAttention<Bf16>& k) { bert::tensor_cores(stream, k); }

WEIR_END_KERNELS

WEIR_KERNEL(PackedAttention<weir::kernels::Bf16>)
