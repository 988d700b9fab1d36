#pragma once

#include <iosfwd>

#include "models/bert/text_encoder.h"

// Both take one text per line, and write one JSON array per line. They answer whatever lines have arrived
// before they wait for more, and stop at a line that is not UTF-8.

namespace weir {

void embed_lines(const std::filesystem::path& folder, Placement placement, std::istream& in,
                 std::ostream& out);

/// It reads no weights.
void tokenize_lines(const std::filesystem::path& folder, std::istream& in, std::ostream& out);

}  // namespace weir
