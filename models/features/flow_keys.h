#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/random.h"
#include "models/features/encoding.h"
#include "models/features/sample.h"

// The host's part of the graph in which flows that share a source or share a destination are neighbours.

namespace weir {

/// Numbers the sources, the destinations and the pairs of some flows, each from 0 by first appearance.
class FlowKeys {
 public:
  explicit FlowKeys(Index capacity);

  /// Overwrites the keys, and allocates nothing.
  void fill(const EncodedFlows& flows, std::span<const Sample> samples);

  /// Gives a flow that shares its key with no other `kernels::Side::kAlone`, and numbers the rest anew. That
  /// leaves at most half as many keys as flows.
  void mark_lone_flows();

  std::array<std::vector<Index>, 3> keys;  ///< [capacity] each, `kNone` for padding
  std::array<Index, 3> counts{};           ///< of distinct keys

 private:
  struct Slot {
    std::uint64_t value = 0;
    Index key = kNone;
  };

  std::vector<Slot> table_;  // open addressing, at most half full
  std::vector<Index> renumbered_;
};

/// Draws neighbours evenly and with replacement, without listing them.
class NeighbourSampler {
 public:
  /// Flows are named by their place in `samples`.
  NeighbourSampler(const EncodedFlows& flows, std::span<const Sample> samples, RandomKey key);

  /// Fills `drawn`, which depends only on the key and the flow, and returns how many of it are neighbours:
  /// all, or none. A flow without neighbours gets itself.
  Index draw(Index flow, std::span<Index> drawn) const;

 private:
  struct Lists {
    std::vector<Index> keys;
    std::vector<Index> offsets;
    std::vector<Index> members;

    std::span<const Index> of(Index flow) const {
      return std::span(members).subspan(offsets[keys[flow]], offsets[keys[flow] + 1] - offsets[keys[flow]]);
    }
  };

  std::array<Lists, 2> sides_;
  RandomKey key_;
};

}  // namespace weir
