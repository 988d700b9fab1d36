// The columns of a table of no known layout.
#pragma once

#include <string>
#include <vector>

#include "io/flows/rows.h"
#include "io/read_flows.h"

namespace weir::io {

/// Gives each column that `choices` does not name a role or a type, from its name and its cells. Returns
/// what it found, in lines for the user.
std::vector<std::string> infer_columns(const Columns& columns, const Sample& sample, ReadOptions& choices);

/// The layout that complete choices describe.
Layout table_layout(const ReadOptions& choices);

/// Takes out the features that are the label in other words, which only the whole table can show, and adds
/// them to `choices.ignore`. Those in `kept` stay.
void drop_label_copies(FlowTable& table, const Columns& kept, ReadOptions& choices);

}  // namespace weir::io
