#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/base.h"
#include "io/flow_table.h"
#include "models/features/encoding.h"

namespace weir {

/// The distinct hashes of the *encoded positions* of `rows`, ascending. Run folders store them.
std::vector<std::uint64_t> row_hashes(const EncodedFlows& flows, std::span<const Index> rows);

/// For each of `rows`, 1 if its positions are not among the `known` hashes, else 0.
std::vector<std::uint8_t> mark_unseen(const EncodedFlows& flows, std::span<const Index> rows,
                                      std::span<const std::uint64_t> known);

/// Those of the ascending `rows` whose raw features no earlier one of them has.
std::vector<Index> distinct_rows(const io::FlowTable& table, std::span<const Index> rows);

}  // namespace weir
