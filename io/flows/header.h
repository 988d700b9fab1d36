#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/flows/rows.h"
#include "io/read_flows.h"

namespace weir::io {

/// What a file's first lines say about it.
struct Header {
  const Layout* layout = nullptr;  ///< none if the columns must be inferred
  Dialect dialect;
  std::string_view flows;  ///< the text from the first flow on
  Index title_lines = 0;
  std::string_view note;
};

struct HeaderSearch {
  std::string_view path;
  std::span<const Layout> layouts;
  const ReadOptions& choices;
  bool final = true;  ///< false while a pipe may bring more of the first lines
};

/// Gives nothing if it takes more lines to tell. Throws NotFlows if `start` is no table.
std::optional<Header> find_header(std::string_view start, const HeaderSearch& search);

}  // namespace weir::io
