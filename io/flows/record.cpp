#include "io/flows/record.h"

#include <algorithm>

#include "engine/error.h"
#include "io/flows/limits.h"

namespace weir::io {
namespace {

constexpr std::size_t kSpareBytes = 8;

}  // namespace

void Record::split(std::string_view line, char delimiter, char quote_mark) {
  if (starts_.size() < line.size() + 2) starts_.resize(line.size() + 2);
  if (line.find(quote_mark) != std::string_view::npos) {
    split_quoted(line, delimiter, quote_mark);
  } else {
    // Cells are a few bytes long, so a branch on the delimiter would be mispredicted all the time.
    std::uint32_t* next = &starts_[1];
#pragma GCC unroll 8
    for (std::size_t at = 0; at < line.size(); ++at) {
      *next = at + 1;
      next += line[at] == delimiter;
    }
    *next = line.size() + 1;
    size_ = next - starts_.data();
    text_ = line;
  }
  text_.append(kSpareBytes, '\0');
  require(size_ <= kMaxColumns, "the line has ", size_, " columns, and the limit is ", kMaxColumns);
}

void Record::split_quoted(std::string_view line, char delimiter, char quote_mark) {
  text_.clear();
  size_ = 0;
  bool inside = false;
  bool cell_begun = false;  // after which a quote is a plain letter, as in `5" disk`
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == quote_mark && inside && line.substr(at + 1).starts_with(quote_mark)) {
      text_ += line[at++];
    } else if (letter == quote_mark && (inside || !cell_begun)) {
      inside = !inside;
      cell_begun = true;
    } else if (letter == delimiter && !inside) {
      text_ += letter;
      starts_[++size_] = text_.size();
      cell_begun = false;
    } else {
      text_ += letter;
      cell_begun = cell_begun || letter != ' ';
    }
  }
  require(!inside, "a quote is not closed; a cell cannot hold a line break");
  starts_[++size_] = text_.size() + 1;
}

void Record::assign(std::span<const std::string> cells) {
  text_.clear();
  starts_.resize(std::max(starts_.size(), cells.size() + 1));
  size_ = 0;
  for (const std::string& cell : cells) starts_[++size_] = text_.append(cell).append(1, '\n').size();
  text_.append(kSpareBytes, '\0');
}

Index Record::filled_size() const {
  Index filled = size_;
  while (filled > 0 && (*this)[filled - 1].empty()) --filled;
  return filled;
}

}  // namespace weir::io
