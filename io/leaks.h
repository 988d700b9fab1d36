#pragma once

#include <string>
#include <vector>

#include "io/flow_table.h"

namespace weir::io {

/// A way to tell attacks from benign flows that is too easy to hold on another network.
struct Leak {
  std::string kind;     ///< "order", "column" or "host"
  std::string subject;  ///< the column's name, or the host's if the table has its identities
  std::string text;     ///< one line for the user
};

/// Its time is linear. A table with under 20 benign flows or under 20 attacks has none.
std::vector<Leak> find_leaks(const FlowTable& table);

}  // namespace weir::io
