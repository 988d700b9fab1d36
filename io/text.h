#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base.h"

namespace weir::io {

/// Without spaces, tabs and carriage returns at either end.
inline std::string_view trim(std::string_view text) {
  const auto blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the first line from `text`, and returns it without its ending or a byte-order mark.
inline std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() < text.size() ? line.size() + 1 : line.size());
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

/// The pieces between the separators; none for an empty text.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// With U+FFFD in place of bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

/// A JSON string, with its quotes.
std::string json_string(std::string_view text);

/// Text from outside, fit for a message: in quotes, short and on one line.
std::string quote(std::string_view text);

/// "1 row", "2 rows".
std::string counted(Index count, std::string_view noun);

/// "a, b, c".
template <class Items>
std::string listed(const Items& items) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(item);
  return text;
}

}  // namespace weir::io
