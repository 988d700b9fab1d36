#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::io {

/// Numbers texts by first appearance. It is a flat table, because every flow needs half a dozen look-ups.
class Dictionary {
 public:
  std::int32_t code(std::string_view text) {
    std::int32_t& slot = slot_of(text);
    if (slot != kFree) return slot;
    const std::int32_t added = slot = size();
    texts_.emplace_back(text);
    if (2 * texts_.size() > slots_.size()) grow();
    return added;
  }

  std::int32_t size() const { return static_cast<std::int32_t>(texts_.size()); }
  const std::vector<std::string>& texts() const& { return texts_; }
  std::vector<std::string> texts() && { return std::move(texts_); }

 private:
  static constexpr std::int32_t kFree = -1;

  std::int32_t& slot_of(std::string_view text) {
    for (std::size_t at = std::hash<std::string_view>()(text);; ++at) {
      std::int32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kFree || texts_[slot] == text) return slot;
    }
  }

  void grow() {
    slots_.assign(4 * slots_.size(), kFree);
    for (std::int32_t known = 0; known < size(); ++known) slot_of(texts_[known]) = known;
  }

  std::vector<std::string> texts_;
  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(64, kFree);  ///< a power of two of them
};

}  // namespace weir::io
