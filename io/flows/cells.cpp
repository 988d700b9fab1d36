#include "io/flows/cells.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <memory>
#include <new>

#include "io/text.h"

namespace weir::io {
namespace {

bool is_ascii(char letter) { return static_cast<unsigned char>(letter) < 0x80; }

/// In lower case and Unicode's form NFKC, in which an accent or a wide letter has one spelling.
std::string folded(std::string_view text) {
  if (std::ranges::all_of(text, is_ascii)) return lower_case(text);
  const std::string valid = valid_utf8(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map_custom(
      reinterpret_cast<const utf8proc_uint8_t*>(valid.data()), std::ssize(valid), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT),
      [](utf8proc_int32_t letter, void*) { return utf8proc_tolower(letter); }, nullptr);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (size < 0) throw std::bad_alloc();
  return lower_case({reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(size)});
}

std::string word_name(std::string_view cell) {
  std::string name = folded(cell);
  // The last two are what the Windows dash, byte 0x96, becomes when read as Latin-1 and as UTF-8.
  for (const char* dash : {"\u2013", "\u2014", "\xC2\x96", "\uFFFD"}) name = replace_all(name, dash, "-");
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
  name = std::string(trim(name));
  const auto repeats = std::ranges::unique(name, [](char a, char b) { return a == ' ' && b == ' '; });
  name.erase(repeats.begin(), repeats.end());
  if (name.ends_with('.')) name.pop_back();  // as in the KDD Cup's "normal."
  return name;
}

}  // namespace

bool is_blank(std::string_view cell) {
  constexpr std::string_view kWords[] = {"?",    "na",      "n/a",  "nan",     "null",
                                         "none", "(empty)", "#n/a", "#div/0!", "#num!"};
  return cell.empty() || cell == "-" || (cell.size() < 8 && std::ranges::count(kWords, lower_case(cell)) > 0);
}

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
  constexpr double kLargest = 1e100;  // beyond any measurement: it would only stretch the column's scale

  if (const double plain = parse_plain_number(cell, decimal_mark); plain >= 0) return plain;
  std::string with_point;
  if (decimal_mark != '.') {
    if (cell.find('.') != std::string_view::npos) return std::nullopt;
    with_point = cell;
    std::ranges::replace(with_point, decimal_mark, '.');
    cell = with_point;
  }
  if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') cell.remove_prefix(1);
  double value = kMissing;  // stays so when out of range
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc::invalid_argument && end == cell.data() + cell.size()) {
    return std::abs(value) <= kLargest ? value + 0.0 : kMissing;  // adding zero turns -0 into 0
  }
  if (is_blank(cell)) return kMissing;
  return std::nullopt;
}

bool is_number(std::string_view cell) {
  const std::optional<double> number = parse_number(cell, decimal_mark_in(cell));
  return number && !std::isnan(*number);
}

std::optional<double> parse_port(std::string_view cell, char decimal_mark) {
  if (!cell.starts_with("0x") && !cell.starts_with("0X")) return parse_number(cell, decimal_mark);
  std::uint32_t port = 0;
  const auto [end, error] = std::from_chars(cell.data() + 2, cell.data() + cell.size(), port, 16);
  if (error != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
  return port;
}

std::string column_key(std::string_view name) {
  std::string key;
  for (const char letter : folded(name)) {
    if (is_digit(letter) || ('a' <= letter && letter <= 'z') || !is_ascii(letter)) {
      key += letter;
    } else if (!key.empty() && key.back() != '_') {
      key += '_';
    }
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

std::string category_name(std::string_view cell, char decimal_mark) {
  const std::optional<double> number = parse_number(cell, decimal_mark);
  return number ? number_name(*number) : word_name(cell);
}

std::string number_name(double number) {
  if (std::isnan(number)) return "";
  std::array<char, 128> digits{};
  char* const end = digits.data() + digits.size();
  // A fraction that went through fp32, as in Parquet copies, comes back as 7.177999973 for 7.178.
  return {digits.data(), number == std::floor(number)
                             ? std::to_chars(digits.data(), end, number, std::chars_format::fixed).ptr
                             : std::to_chars(digits.data(), end, static_cast<float>(number)).ptr};
}

std::string address_name(std::string_view cell) {
  std::string name(cell);
  in6_addr address{};
  if (name.find(':') == std::string::npos || inet_pton(AF_INET6, name.c_str(), &address) != 1) return name;
  std::array<char, INET6_ADDRSTRLEN> shortest{};
  return inet_ntop(AF_INET6, &address, shortest.data(), shortest.size());
}

std::string shown_endpoint(std::string name) {
  std::ranges::replace(name, '\n', ' ');
  return name;
}

bool is_address(std::string_view cell) {
  const std::string text(cell);
  in6_addr address{};
  return inet_pton(AF_INET, text.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &address) == 1 ||
         fnmatch("??[:-]??[:-]??[:-]??[:-]??[:-]??", text.c_str(), 0) == 0;
}

}  // namespace weir::io
