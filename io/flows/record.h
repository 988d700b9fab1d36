#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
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
  /// Throws on a broken quote or too many cells.
  void split(std::string_view line, char delimiter, char quote_mark = '"');

  /// Copies cells that are apart already.
  void assign(std::span<const std::string> cells);

  Index size() const { return size_; }
  std::string_view operator[](Index cell) const {
    return trim({text_.data() + starts_[cell], starts_[cell + 1] - starts_[cell] - 1});
  }

  /// The value of a cell of one to eight digits and nothing else, as most are; negative for any other. A loop
  /// over the digits would be mispredicted at every other cell, so this takes all eight bytes as one word.
  Index small_whole_number(Index cell) const {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t kEachByte = 0x0101010101010101;
    const std::uint32_t spare = 9 - (starts_[cell + 1] - starts_[cell]);
    if (spare > 7) return -1;
    std::uint64_t word = 0;
    std::memcpy(&word, text_.data() + starts_[cell], sizeof(word));
    word = (word ^ ('0' * kEachByte)) << (8 * spare);  // digits, after leading zeros
    if (((word | (word + (0x80 - 10) * kEachByte)) & (0x80 * kEachByte)) != 0) return -1;
    word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFF;
    return static_cast<std::uint32_t>(word * 10000 + (word >> 32U));
  }

  /// The size without the empty cells at the end.
  Index filled_size() const;

 private:
  void split_quoted(std::string_view line, char delimiter, char quote_mark);

  std::string text_;  ///< the cells, and eight spare bytes
  Index size_ = 0;
  std::vector<std::uint32_t> starts_;  ///< [size + 1] and spare room; one delimiter lies before each start
};

}  // namespace weir::io
