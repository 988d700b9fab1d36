#pragma once

#include <atomic>
#include <iosfwd>
#include <string>
#include <vector>

#include "io/read_flows.h"

namespace weir::io {

/// Writes the flows of a capture as they end, as CSV that `read_flows` reads like the capture itself. Returns
/// the notes for the user. Once `stop` is set, the capture counts as ended.
std::vector<std::string> meter_capture(const std::string& path, const ReadOptions& options, std::ostream& out,
                                       const std::atomic<bool>* stop = nullptr);

}  // namespace weir::io
