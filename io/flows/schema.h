#pragma once

#include <string>
#include <vector>

#include "io/flows/layouts.h"
#include "io/flows/line_source.h"
#include "io/read_flows.h"

namespace weir::io {

/// How one file spells a layout. Columns are given by their position in a line.
struct Schema {
  std::string path;
  const Layout* layout = nullptr;
  char delimiter = ',';
  char decimal_mark = '.';

  std::vector<std::string> columns;  ///< as `column_key` gives them
  Index first_line = 0;              ///< the header, or else the first flow
  Index title_lines = 0;             ///< those above it

  std::vector<Index> features;  ///< in the layout's order
  std::vector<Index> source;    ///< an address, or its stand-ins
  std::vector<Index> destination;
  bool has_addresses = false;
  std::vector<Index> bytes;
  Index duration = kNone;
  Index label = kNone;

  std::vector<std::string> notes;
};

/// Recognises a file by its first chunk, and leaves only the flows in that chunk.
Schema recognise(const std::string& path, TextChunk& start, const ReadOptions& options);

}  // namespace weir::io
