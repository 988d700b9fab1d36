#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "io/flow_table.h"

namespace weir::io {

/// A hash of a flow's values. Run folders hold these hashes, so it must not change.
class RowHash {
 public:
  void add(std::int32_t word) {
    state_ = (state_ ^ static_cast<std::uint32_t>(word)) * 0x9fb21c651e98df25ULL;
    state_ ^= state_ >> 29U;
  }

  /// Both zeros are one value, and so are all missing ones.
  void add(float number) { add(std::isfinite(number) ? std::bit_cast<std::int32_t>(number + 0.0F) : -1); }

  std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 0x243f6a8885a308d3ULL;
};

/// For each of `rows`, the first of them that has the same features, which may be itself. Its time is linear.
std::vector<Index> first_equal_rows(const FlowTable& table, std::span<const Index> rows);

}  // namespace weir::io
