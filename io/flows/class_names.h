#pragma once

#include <string>
#include <vector>

#include "io/flows/layout.h"

namespace weir::io {

/// The one spelling of a label: `benign` for the normal class, and empty for a flow that has none.
std::string label_name(std::string_view cell, char decimal_mark, const Layout& layout);

/// The class of each of a table's labels. What is more than a matter of spelling goes into `notes`.
std::vector<std::string> class_names(std::vector<std::string> labels, const Layout& layout,
                                     std::vector<std::string>& notes);

}  // namespace weir::io
