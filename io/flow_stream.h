#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/read_flows.h"

namespace weir::io {

struct StreamOptions {
  ReadOptions reading;

  /// Hears of each line that should be a flow and is not, as "FILE, line N: cause". The stream goes on.
  /// Without a listener, such a line is an Error.
  std::function<void(std::string_view)> bad_line;

  /// Once this is true, as a signal handler may make it, the input ends with its last whole line so far.
  const std::atomic<bool>* stop = nullptr;
};

/// Reads files, folders or `-` a few flows at a time, in memory that does not grow.
class FlowStream {
 public:
  FlowStream(std::span<const std::string> paths, StreamOptions options);
  ~FlowStream();

  /// The next flows: `most_rows` of them, or fewer if `wait` has passed since the first of them came or a
  /// file ends. Nothing at the end of the input. It waits as long as it takes for the first flow.
  ///
  /// Each table has codes of its own, `row_numbers`, and the `identities` that name its endpoints. Its
  /// `notes` are those not told before, and its `repairs` and `skipped` count only its own lines. A flow
  /// without a label among labelled ones has the code kNone.
  std::optional<FlowTable> next(Index most_rows, std::chrono::milliseconds wait);

  /// What the tables' notes have not told, such as how many lines of the last file were skipped. For the end.
  std::vector<std::string> last_notes();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::io
