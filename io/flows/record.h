#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base.h"
#include "io/text.h"

namespace weir::io {

inline constexpr Index kMaxLineBytes = 256 << 10;
inline constexpr Index kMaxColumns = 4096;

/// The cells of one line, without their quotes and the spaces around them.
class Record {
 public:
  /// The cells point into `line` until the next call. Throws on a broken quote or a line past the limits.
  void split(std::string_view line, char delimiter);

  Index size() const { return size_; }
  std::string_view operator[](Index cell) const {
    return trim({text_ + starts_[cell], starts_[cell + 1] - starts_[cell] - 1});
  }

  /// The size without the empty cells at the end.
  Index filled_size() const;

 private:
  void split_quoted(std::string_view line, char delimiter);

  const char* text_ = nullptr;
  Index size_ = 0;
  std::vector<std::uint32_t> starts_;  ///< [size + 1] and spare room; one delimiter lies before each start
  std::string unquoted_;
};

/// The number in a cell; NaN if it is missing, infinite or past 1e100; nothing if the cell holds other text.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

/// The same for the usual cell, which has only digits and perhaps a mark; negative for any other.
inline double parse_plain_number(std::string_view cell, char decimal_mark) {
  // Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly.
  static constexpr double kPowers[] = {1,   1e1, 1e2, 1e3,  1e4,  1e5,  1e6,
                                       1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13};
  if (cell.empty() || cell.size() > 15) return -1;
  Index digits = 0;
  std::size_t decimals = 0;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    if ('0' <= cell[at] && cell[at] <= '9') {
      digits = digits * 10 + (cell[at] - '0');
    } else if (cell[at] == decimal_mark && decimals == 0 && at > 0 && at + 1 < cell.size()) {
      decimals = cell.size() - at - 1;
    } else {
      return -1;
    }
  }
  return decimals == 0 ? static_cast<double>(digits) : static_cast<double>(digits) / kPowers[decimals];
}

/// The form in which column names are compared: "Dst Bytes" is "dst_bytes".
std::string column_key(std::string_view name);

/// The one spelling of a category or a class: "TCP" is "tcp", "7.0" is "7", every dash is "-", a run of
/// spaces is one, and anything missing is "".
std::string category_name(std::string_view cell, char decimal_mark);

}  // namespace weir::io
