#pragma once

#include <span>
#include <vector>

#include "kernels/batch/take_flows.h"

namespace weir {

using kernels::Sample;

/// The rows as they are, for scoring.
inline std::vector<Sample> samples_of(std::span<const Index> rows) {
  std::vector<Sample> samples;
  samples.reserve(rows.size());
  for (const Index row : rows) samples.push_back({.row = row});
  return samples;
}

}  // namespace weir
