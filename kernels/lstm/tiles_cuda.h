#pragma once

// How the two tensor-core paths divide the recurrent product. The hidden units are padded with zeros to 256,
// and cut into 8 slices. A block owns one slice of one direction, for a few groups of 8 items. Each of its 8
// warps holds a [32, 128] tile of the weight in registers, and multiplies it by one group at a time:
//
//             rows of tile (slice, part)           its columns
//   forward   gate part % 4 of the slice's units   half part / 4 of the state
//   backward  the state of the slice's units       the four gates of slice `part`

#include <algorithm>
#include <type_traits>

#include "kernels/lstm/paths_cuda.h"
#include "kernels/simt/tensor_core.h"

namespace weir::kernels::gpu::lstm {

inline constexpr int kSlices = 8;
inline constexpr int kSliceUnits = kWarpSize;
inline constexpr int kUnits = kSlices * kSliceUnits;
inline constexpr int kParts = kBlockThreads / kWarpSize;
inline constexpr int kGroupItems = 8;
inline constexpr int kTileColumns = 128;
inline constexpr int kTileFragments = kSliceUnits * kTileColumns / (16 * 16);

/// With 5, a batch of 256 needs only 14 clusters: not every H100 has room for 16.
inline constexpr int kMaxGroups = 5;

/// A narrower layer would be nearly all padding.
inline bool fits_tiles(const BiLstm& k) {
  return k.precision == Precision::kBf16 && k.hidden() >= kSliceUnits && k.hidden() <= kUnits &&
         k.items() * k.steps() > 0;
}

/// How the items are dealt to teams. A team is the 8 blocks that hold one direction's weight.
struct Teams {
  int groups;  ///< of each team
  Index count;

  /// Spreads the items as thinly as `room` teams at a time allow.
  Teams(const BiLstm& k, Index room, Index most_groups) {
    const Index all_groups = ceil_div(k.items(), kGroupItems);
    groups = static_cast<int>(std::min(ceil_div(all_groups, std::max<Index>(room / 2, 1)), most_groups));
    count = 2 * ceil_div(all_groups, groups);
  }
};

WEIR_INLINE int slice() { return static_cast<int>(blockIdx.x % kSlices); }
WEIR_INLINE Index team() { return blockIdx.x / kSlices; }
WEIR_INLINE int direction() { return static_cast<int>(team() % 2); }

/// Unrolled, so that an array with an element for each group stays in registers.
template <class Body>
WEIR_INLINE void each_group(int groups, const Body& body) {
#pragma unroll
  for (int group = 0; group < kMaxGroups; ++group) {
    if (group < groups) body(group);
  }
}

/// A tile times a group, as [item, row]. The padding spreads a warp's stores over all banks.
struct TileSums {
  float4 quads[kGroupItems][kSliceUnits / 4 + 1];

  WEIR_INLINE float operator()(int item, int row) const {
    return reinterpret_cast<const float*>(quads[item])[row];
  }
};

/// The order of a product's rows and terms is free. Here lane (g, t) takes rows 4g to 4g + 3, and columns 8t
/// to 8t + 7 of every 32. So it loads and stores 16 bytes at a time, with no need for ldmatrix.
class WeightTile {
 public:
  WEIR_INLINE WeightTile(const LeftFragment* packed, int slice_number, int part) {
    const int tile = (direction() * kSlices + slice_number) * kParts + part;
#pragma unroll
    for (int i = 0; i < kTileFragments; ++i)
      fragments_[i] = packed[(tile * kTileFragments + i) * kWarpSize + lane()];
  }

  /// This lane's share of fragment number `i`, of the tile whose elements are `weight(row, column)`.
  template <class Weight>
  WEIR_INLINE static LeftFragment fragment(int i, const Weight& weight) {
    const int row = lane() / 4 * 4 + i % 2 * 2;
    const int column = i / 4 * 32 + lane() % 4 * 8 + i / 2 % 2 * 4;
    const auto pair = [&](int r, int c) { return to_bf16_pair(weight(r, c), weight(r, c + 1)); };
    return {{pair(row, column), pair(row + 1, column), pair(row, column + 2), pair(row + 1, column + 2)}};
  }

  /// `items` is [8, 128], in shared or global memory, with rows `stride` apart that start on 16 bytes.
  WEIR_INLINE void multiply(const Bf16* items, int stride, TileSums& out) const {
    const int g = lane() / 4;
    const int t = lane() % 4;
    SumFragment sums[2] = {};
#pragma unroll
    for (int i = 0; i < kTileFragments; i += 4) {
      const Octet right = *reinterpret_cast<const Octet*>(items + g * stride + i / 4 * 32 + t * 8);
#pragma unroll
      for (int j = 0; j < 4; ++j) multiply_add(fragments_[i + j], right.halves[j / 2], sums[j % 2]);
    }
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      out.quads[2 * t + j][g] = {sums[0].values[j], sums[0].values[2 + j], sums[1].values[j],
                                 sums[1].values[2 + j]};
    }
  }

 private:
  /// Eight neighbouring `Bf16`.
  struct __attribute__((may_alias, aligned(16))) Octet {
    RightFragment halves[2];
  };

  LeftFragment fragments_[kTileFragments];
};

/// Rounds the weight to bf16, in the order in which `WeightTile` loads it. A warp owns one fragment.
struct PackWeight {
  Matrices<const float> weight;
  bool backward;
  LeftFragment* packed;

  static constexpr Index kFragments = Index{2} * kSlices * kParts * kTileFragments;
  static Tasks work() { return {kFragments, 16 * 16}; }
};

WEIR_INLINE void compute(const PackWeight& k, Index task, Team) {
  const int tile = static_cast<int>(task / kTileFragments);
  const int part = tile % kParts;
  const int first = tile / kParts % kSlices * kSliceUnits;
  const Matrix<const float> weight = k.weight[tile / kParts / kSlices];
  const auto padded = [&](int gate, int unit, int source) {
    return unit < weight.columns && source < weight.columns ? weight(gate * weight.columns + unit, source)
                                                            : 0.0F;
  };
  k.packed[task * kWarpSize + lane()] =
      WeightTile::fragment(static_cast<int>(task % kTileFragments), [&](int row, int column) {
        return k.backward
                   ? padded(column / kSliceUnits, part * kSliceUnits + column % kSliceUnits, first + row)
                   : padded(part % 4, first + row, part / 4 * kTileColumns + column);
      });
}

template <class Kernel>
Scratch<LeftFragment> pack_weight(Stream stream, const Kernel& k) {
  Scratch<LeftFragment> packed(stream, PackWeight::kFragments * kWarpSize);
  execute(Target{}, stream,
          PackWeight{forward_of(k).weight, std::is_same_v<Kernel, BiLstmBackward>, packed.data()});
  return packed;
}

}  // namespace weir::kernels::gpu::lstm
