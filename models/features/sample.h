#pragma once

#include <span>
#include <vector>

#include "engine/base.h"

namespace weir {

/// One flow of a window: a row, or a synthetic flow whose numbers lie between two rows'.
struct Sample {
  Index row = 0;
  Index neighbour = kNone;
  float mix = 0;  ///< the neighbour's share of each number

  bool operator==(const Sample&) const = default;
};

/// The rows as they are, for scoring.
inline std::vector<Sample> samples_of(std::span<const Index> rows) {
  std::vector<Sample> samples;
  samples.reserve(rows.size());
  for (const Index row : rows) samples.push_back({.row = row});
  return samples;
}

}  // namespace weir
