#include "io/flows/record.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "engine/error.h"

namespace weir::io {
namespace {

std::string word_name(std::string_view cell) {
  std::string name = valid_utf8(lower_case(cell));
  // The last two are what the Windows dash, byte 0x96, becomes when read as Latin-1 and as UTF-8.
  for (const char* dash : {"\u2013", "\u2014", "\xC2\x96", "\uFFFD"}) name = replace_all(name, dash, "-");
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
  name = trim(replace_all(name, "\u00A0", " "));
  const auto repeats = std::ranges::unique(name, [](char a, char b) { return a == ' ' && b == ' '; });
  name.erase(repeats.begin(), repeats.end());
  if (name.ends_with('.')) name.pop_back();  // as in the KDD Cup's "normal."
  return name;
}

}  // namespace

void Record::split(std::string_view line, char delimiter) {
  require(std::ssize(line) <= kMaxLineBytes, "the line is longer than the limit of ", kMaxLineBytes,
          " bytes");
  if (starts_.size() < line.size() + 2) starts_.resize(line.size() + 2);
  if (line.find('"') != std::string_view::npos) {
    split_quoted(line, delimiter);
  } else {
    // Cells are a few bytes long, so a branch on the delimiter would be mispredicted all the time.
    std::uint32_t* next = &starts_[1];
    for (std::uint32_t at = 0; at < line.size(); ++at) {
      *next = at + 1;
      next += line[at] == delimiter;
    }
    *next = line.size() + 1;
    size_ = next - starts_.data();
    text_ = line.data();
  }
  require(size_ <= kMaxColumns, "the line has ", size_, " columns, and the limit is ", kMaxColumns);
}

void Record::split_quoted(std::string_view line, char delimiter) {
  unquoted_.clear();
  size_ = 0;
  bool inside = false;
  bool cell_begun = false;  // after which a quote is a plain letter, as in `5" disk`
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '"' && inside && line.substr(at + 1).starts_with('"')) {
      unquoted_ += line[at++];
    } else if (letter == '"' && (inside || !cell_begun)) {
      inside = !inside;
      cell_begun = true;
    } else if (letter == delimiter && !inside) {
      unquoted_ += letter;
      starts_[++size_] = unquoted_.size();
      cell_begun = false;
    } else {
      unquoted_ += letter;
      cell_begun = cell_begun || letter != ' ';
    }
  }
  require(!inside, "a quote is not closed; a cell cannot hold a line break");
  starts_[++size_] = unquoted_.size() + 1;
  text_ = unquoted_.data();
}

Index Record::filled_size() const {
  Index filled = size_;
  while (filled > 0 && (*this)[filled - 1].empty()) --filled;
  return filled;
}

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
  constexpr double kLargest = 1e100;  // beyond any measurement: it would only stretch the column's scale
  constexpr std::string_view kMissingWords[] = {"", "-", "?", "na", "n/a", "#n/a", "null", "none"};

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
  if (std::ranges::count(kMissingWords, lower_case(cell)) > 0) return kMissing;
  return std::nullopt;
}

std::string column_key(std::string_view name) {
  std::string key = lower_case(trim(replace_all(std::string(name), "\xC2\xA0", " ")));
  std::ranges::replace_if(key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return key;
}

std::string category_name(std::string_view cell, char decimal_mark) {
  const std::optional<double> number = parse_number(cell, decimal_mark);
  if (!number) return word_name(cell);
  if (std::isnan(*number)) return "";
  std::array<char, 128> digits{};
  char* const end = digits.data() + digits.size();
  // A fraction that went through fp32, as in Parquet copies, comes back as 7.177999973 for 7.178.
  return {digits.data(), *number == std::floor(*number)
                             ? std::to_chars(digits.data(), end, *number, std::chars_format::fixed).ptr
                             : std::to_chars(digits.data(), end, static_cast<float>(*number)).ptr};
}

}  // namespace weir::io
