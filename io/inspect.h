#pragma once

#include <string>

#include "io/flow_table.h"

namespace weir::io {

/// What a table holds: its layout, size, features, classes, duplicates and signs of a leak. Both end in a
/// line break.
std::string summary_json(const FlowTable& table);
std::string summary_text(const FlowTable& table);

}  // namespace weir::io
