#pragma once

#include <span>
#include <string>

#include "io/flow_table.h"

namespace weir::io {

struct ReadOptions {
  std::string label;  ///< the column that holds the classes; empty for the layout's own

  /// `FlowTable::columns` of the flows that a model was trained on. With it, nothing is inferred from the
  /// cells, and the label column may be absent.
  std::string trained_columns;

  bool identities = false;  ///< whether to fill `FlowTable::identities`, which costs memory
};

/// Reads files and folders of flows, plain or gzipped, into one table. The layout is recognised from the
/// content and must be the same in all of them. Features come in the layout's order, whatever the file's.
/// The result has at least one row, and does not depend on the number of threads.
FlowTable read_flows(std::span<const std::string> paths, const ReadOptions& options = {});

}  // namespace weir::io
