#pragma once

#include <cstddef>

// Address space of the emulator's own, and the guard bytes that show a stray write without a sanitizer.

namespace weir::emulator {

/// Pages that nothing may touch until they are opened.
class Pages {
 public:
  explicit Pages(std::size_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::byte* begin() const { return start_; }
  std::byte* end() const { return start_ + bytes_; }
  void open(std::size_t offset, std::size_t bytes) const;
  void close(std::size_t offset, std::size_t bytes) const;

 private:
  std::byte* start_;
  std::size_t bytes_;
};

/// A multiple of every page size in use.
inline constexpr std::size_t kPageBytes = 64 << 10;

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Fills [begin, end) with signalling NaNs, which even `+=` changes. `end` is 8-byte aligned.
void write_guard(std::byte* begin, std::byte* end);

/// The first byte that is no longer as write_guard left it, or null.
const std::byte* find_damage(const std::byte* begin, const std::byte* end);

}  // namespace weir::emulator
