#include "io/text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/error.h"

namespace weir::io {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if ('A' <= letter && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size(); begin += pieces.back().size() + 1) {
    pieces.push_back(text.substr(begin, text.find(separator, begin) - begin));
  }
  return pieces;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  return nlohmann::json::parse(json_string(text)).get<std::string>();
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string quote(std::string_view text) {
  constexpr std::size_t kShown = 60;
  return json_string(join(text.substr(0, kShown), text.size() > kShown ? "..." : ""));
}

std::string counted(Index count, std::string_view noun) {
  return join(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace weir::io
