#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::io {

/// Numbers texts by first appearance. Every flow needs half a dozen look-ups, so it is a flat table in which
/// a text as short as an IPv4 address is compared as two words.
class Dictionary {
 public:
  std::int32_t code(std::string_view text) {
    const Key key = key_of(text);
    std::int32_t& slot = slot_of(key, text);
    return slot != kFree ? slot : add(slot, key, text);
  }

  std::int32_t size() const { return static_cast<std::int32_t>(texts_.size()); }
  const std::vector<std::string>& texts() const& { return texts_; }
  std::vector<std::string> texts() && { return std::move(texts_); }

 private:
  static constexpr std::int32_t kFree = -1;
  static constexpr std::size_t kShort = 16;

  /// All of a short text, in two pieces that may overlap. Of a longer one, a hash.
  struct Key {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    std::size_t size = 0;

    bool operator==(const Key&) const = default;
  };

  template <class Word>
  static Key ends_of(std::string_view text) {
    Word head;
    Word tail;
    std::memcpy(&head, &text.front(), sizeof(Word));
    std::memcpy(&tail, &text[text.size() - sizeof(Word)], sizeof(Word));
    return {head, tail, text.size()};
  }

  static Key key_of(std::string_view text) {
    if (text.size() > kShort) return {std::hash<std::string_view>()(text), 0, text.size()};
    if (text.size() >= 8) return ends_of<std::uint64_t>(text);
    if (text.size() >= 4) return ends_of<std::uint32_t>(text);
    if (text.empty()) return {};
    const auto byte = [&](std::size_t at) -> std::uint64_t { return static_cast<unsigned char>(text[at]); };
    return {byte(0) << 8U | byte(text.size() / 2), byte(text.size() - 1), text.size()};
  }

  std::int32_t& slot_of(const Key& key, std::string_view text) {
    constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
    std::uint64_t hash = (key.head + key.size) * kOdd;
    hash = (hash ^ (hash >> 32U) ^ key.tail) * kOdd;
    hash = (hash ^ (hash >> 32U)) * kOdd;
    for (std::size_t at = hash >> 32U;; ++at) {
      std::int32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kFree || (keys_[slot] == key && (key.size <= kShort || texts_[slot] == text))) return slot;
    }
  }

  [[gnu::noinline]] std::int32_t add(std::int32_t& slot, const Key& key, std::string_view text) {
    slot = size();
    texts_.emplace_back(text);
    keys_.push_back(key);
    if (2 * texts_.size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), kFree);
      for (std::int32_t known = 0; known < size(); ++known) slot_of(keys_[known], texts_[known]) = known;
    }
    return size() - 1;
  }

  std::vector<std::string> texts_;
  std::vector<Key> keys_;
  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(64, kFree);  ///< a power of two of them
};

}  // namespace weir::io
