#pragma once

#include <iosfwd>

#include "models/features/split.h"

namespace weir {

/// Writes the table as CSV, in input order: each flow's row number, part of the split, class and features.
/// Numbers are the table's own signed `log1p`s, and docs/baselines.md has the rest.
void export_flows(std::ostream& out, const io::FlowTable& table, const Split& split);

}  // namespace weir
