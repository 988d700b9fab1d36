#pragma once

#include <string>
#include <vector>

#include "io/flow_table.h"
#include "io/flows/schema.h"

namespace weir::io {

/// How often something happened, and where first.
struct Tally {
  Index count = 0;
  std::string first;

  void add(const Tally& later) {
    if (count == 0) first = later.first;
    count += later.count;
  }
};

/// What is told to the user about a file's lines.
struct Tallies {
  Tally empty_rows;
  Tally repeated_headers;
  Tally repairs;
  Tally unlabelled;
};

/// The flows of one chunk. Codes are the chunk's own, and two of them may stand for the same value.
struct ParsedChunk {
  FlowTable flows;
  std::vector<std::string> endpoints;  ///< what `flows.sources` and `flows.destinations` count
  Tallies tallies;
};

/// The layout's columns, with no rows.
FlowTable empty_table(const Layout& layout);

ParsedChunk parse_chunk(const TextChunk& chunk, const Schema& schema);

}  // namespace weir::io
