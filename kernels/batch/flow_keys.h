#pragma once

#include <cstdint>

#include "engine/random.h"
#include "kernels/flow_relation/flow_relation.h"
#include "kernels/segment/segments.h"

// What `kernels/flow_relation` needs to know about a batch, from its flows' endpoints.

namespace weir::kernels {

/// Numbers the sources, the destinations and the pairs that several flows share, each from 0 by first
/// appearance. So a side has at most half as many keys as flows. Other flows get `Side::kAlone`.
struct NumberKeys {
  Span<const Index> sources;       ///< [flows], below 2^31; `kNone` for padding, whose keys are `kNone` too
  Span<const Index> destinations;  ///< [flows]
  Span<Index> keys[3];             ///< [flows] each

  WEIR_ANYWHERE std::uint64_t value(int side, Index flow) const {
    return (side == 1 ? 0 : sources[flow] << 32) | (side == 0 ? 0 : destinations[flow]);
  }

  /// Where a value's search starts, in a table of `2^bits` slots.
  WEIR_ANYWHERE static Index home(std::uint64_t value, int bits) {
    return static_cast<Index>(value * 0x9e3779b97f4a7c15ULL >> (64 - bits));
  }

  /// Of a table that is at most half full.
  int table_bits() const {
    int bits = 1;
    while (Index{1} << bits < 2 * sources.size) ++bits;
    return bits;
  }

  void check() const {
    require(sources.size < 1 << 30, "cannot number the endpoints of ", sources.size, " flows");
    for (const Index size : {destinations.size, keys[0].size, keys[1].size, keys[2].size})
      require(size == sources.size, "an array of ", size, " does not fit ", sources.size, " flows");
  }
};

/// Draws neighbours evenly and with replacement, without listing them. A flow's draw depends only on the key
/// and the flow. One without neighbours gets itself and a count of 0, and padding gets `kNone`.
struct DrawNeighbours {
  /// The flows by source, or by destination.
  struct Lists {
    Span<const Index> keys;  ///< as `NumberKeys` gives them
    Segments groups;
  };

  Lists sources, destinations;
  RandomKey key;
  Span<const Index> flows;  ///< [count], optional: whose neighbours to draw, if not everyone's
  Matrix<Index> drawn;      ///< [count, K]
  Span<Index> counts;       ///< [count]: K or 0

  void check() const {
    require(sources.keys.size == destinations.keys.size && counts.size == drawn.rows &&
                drawn.rows == (flows ? flows.size : sources.keys.size),
            "cannot draw ", drawn, " and ", counts, " for ", flows, " of the flows ", sources.keys, " and ",
            destinations.keys);
  }
  Grid work() const { return {1, drawn.rows, 32 * drawn.columns}; }
};

}  // namespace weir::kernels
