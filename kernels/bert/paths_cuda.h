#pragma once

#include "kernels/bert/bert.h"
#include "kernels/simt/bf16.h"

// The GPU's paths through `PackedAttention`, and what they share. See docs/kernels/bert.md.

namespace weir::kernels::gpu::bert {

template <class T>
void online_softmax(Stream stream, const PackedAttention<T>& k);

/// It hands what it cannot do to `online_softmax`.
void tensor_cores(Stream stream, const PackedAttention<Bf16>& k);

/// A block's share: up to `Queries` queries of one head of one sequence.
///
/// Tiles are numbered so that a sequence's first follows from its offset alone. That leaves at most one idle
/// number per sequence, however uneven the lengths, and the grid does not depend on them.
template <class T, int Queries>
struct QueryTile {
  typename PackedAttention<T>::Head head;
  Index first_query;

  static Index blocks(const PackedAttention<T>& k) {
    return (k.out.rows / Queries + k.sequences()) * k.heads;
  }

  /// Each warp searches the offsets 32 at a time, so two loads find one of 1,024 sequences.
  WEIR_INLINE explicit QueryTile(const PackedAttention<T>& k) {
    const auto heads = static_cast<unsigned>(k.heads);
    const Index tile = blockIdx.x / heads;
    const auto first_tile = [&](Index sequence) { return k.offsets[sequence] / Queries + sequence; };
    Index low = 0;
    for (Index high = k.sequences(); high - low > 1;) {
      const Index step = ceil_div(high - low, kWarpSize);
      const Index own = low + lane() * step;
      low += (__popc(__ballot_sync(kAllLanes, own < high && first_tile(own) <= tile)) - 1) * step;
      high = min(high, low + step);
    }
    head = k.head(low, blockIdx.x % heads);
    first_query = (tile - first_tile(low)) * Queries;
  }

  WEIR_INLINE Index length() const { return head.out.rows; }
  WEIR_INLINE bool is_idle() const { return first_query >= length(); }
};

}  // namespace weir::kernels::gpu::bert
