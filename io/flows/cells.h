// What the text of one cell means.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/base.h"

namespace weir::io {

constexpr bool is_digit(char letter) { return '0' <= letter && letter <= '9'; }

/// Whether the cell is empty, or is one of the ways to say so, such as `-` and `n/a`.
bool is_blank(std::string_view cell);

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
    if (is_digit(cell[at])) {
      digits = digits * 10 + (cell[at] - '0');
    } else if (cell[at] == decimal_mark && decimals == 0 && at > 0 && at + 1 < cell.size()) {
      decimals = cell.size() - at - 1;
    } else {
      return -1;
    }
  }
  return decimals == 0 ? static_cast<double>(digits) : static_cast<double>(digits) / kPowers[decimals];
}

/// The decimal mark of a cell whose file's is not known.
inline char decimal_mark_in(std::string_view cell) {
  return cell.find(',') == std::string_view::npos ? '.' : ',';
}

/// Whether the cell is a finite number, with either decimal mark.
bool is_number(std::string_view cell);

/// As `parse_number`, but Argus writes some ports in hexadecimal.
std::optional<double> parse_port(std::string_view cell, char decimal_mark);

/// The form in which column names are compared: "Flow Bytes/s" is "flow_bytes_s".
std::string column_key(std::string_view name);

/// The one spelling of a category or a class: "TCP" is "tcp", "7.0" is "7", every dash is "-", a run of
/// spaces is one, and anything missing is "".
std::string category_name(std::string_view cell, char decimal_mark);
std::string number_name(double number);

/// The one spelling of an IPv6 address. Any other name stays as it is.
std::string address_name(std::string_view cell);

/// An endpoint's name on one line. Line breaks join the parts of one that stands in for an address.
std::string shown_endpoint(std::string name);

/// Whether the cell is an IPv4, IPv6 or MAC address.
bool is_address(std::string_view cell);

}  // namespace weir::io
