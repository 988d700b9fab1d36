#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/flow_table.h"

namespace weir::io {

/// What is left empty is the layout's own, or is inferred. docs/data.md describes each choice.
struct ReadOptions {
  std::string label;   ///< the column that holds the classes
  std::string layout;  ///< a layout's name, or "table" to infer the columns

  /// A column each.
  std::string source;
  std::string destination;
  std::string source_port;
  std::string destination_port;
  std::string protocol;
  std::string duration;
  std::string time;
  std::string id;

  std::vector<std::string> bytes;  ///< the columns whose sum is a flow's size
  std::vector<std::string> numbers;
  std::vector<std::string> categories;
  std::vector<std::string> ignore;
  std::vector<std::string> benign;  ///< more labels that mean the normal class

  std::string dates;  ///< "day-first" or "month-first"
  std::string clock;  ///< "24-hour", or "daytime" if the hours 1 to 7 are the afternoon's

  std::string columns_file;  ///< TOML with the keys above, which yield to those that are set here

  /// `FlowTable::columns` of the flows that a model was trained on. With it, nothing is inferred from the
  /// cells, and the label column may be absent.
  std::string trained_columns;

  bool identities = false;  ///< whether to fill `FlowTable::identities`, which costs memory
  bool labels = true;       ///< without them, no fault of theirs can stop a scoring
};

/// Reads files and folders of flows, plain or gzipped, into one table; `-` is standard input. The layout is
/// recognised from the content and must be the same in all of them. Features come in the layout's order,
/// whatever the file's. The result has at least one row, and does not depend on the number of threads.
FlowTable read_flows(std::span<const std::string> paths, const ReadOptions& options = {});

}  // namespace weir::io
