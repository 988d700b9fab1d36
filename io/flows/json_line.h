#pragma once

#include <functional>
#include <memory>
#include <string_view>

namespace weir::io {

/// Reads a line that is one JSON object as named cells.
class JsonLine {
 public:
  /// A nested key's name is its path, as in "flow.start". A list's text is its first item's.
  using Visitor = std::function<void(std::string_view name, std::string_view text)>;

  JsonLine();
  ~JsonLine();

  /// Throws if the line is anything else.
  void read(std::string_view line, const Visitor& visit);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weir::io
