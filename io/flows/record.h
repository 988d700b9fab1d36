#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base.h"
#include "io/text.h"

namespace weir::io {

/// The cells of one line, without their quotes and the spaces around them.
class Record {
 public:
  /// The cells point into `line` until the next call. Throws on a broken quote or too many cells.
  void split(std::string_view line, char delimiter, char quote_mark = '"');

  /// Copies cells that are apart already.
  void assign(std::span<const std::string> cells);

  Index size() const { return size_; }
  std::string_view operator[](Index cell) const {
    return trim({text_ + starts_[cell], starts_[cell + 1] - starts_[cell] - 1});
  }

  /// The size without the empty cells at the end.
  Index filled_size() const;

 private:
  void split_quoted(std::string_view line, char delimiter, char quote_mark);

  const char* text_ = nullptr;
  Index size_ = 0;
  std::vector<std::uint32_t> starts_;  ///< [size + 1] and spare room; one delimiter lies before each start
  std::string unquoted_;
};

}  // namespace weir::io
