#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "engine/base.h"

namespace weir {

/// A counter-based source of random numbers: number `i` depends only on the key and `i`, so any thread of
/// any device can draw it, in any order.
class RandomKey {
 public:
  WEIR_ANYWHERE explicit RandomKey(std::uint64_t seed) : key_(scramble(seed)) {}

  /// An unrelated key for one epoch, step or row.
  WEIR_ANYWHERE RandomKey fork(Index number) const {
    return RandomKey(key_ ^ scramble(~static_cast<std::uint64_t>(number)));
  }

  /// An unrelated key for one named purpose.
  RandomKey fork(std::string_view name) const {
    RandomKey key = *this;
    for (const char letter : name) key = key.fork(Index{static_cast<unsigned char>(letter)});
    return key;
  }

  /// 32 random bits. It needs only 32-bit products, which are cheap on a GPU and in CPU vectors.
  WEIR_ANYWHERE std::uint32_t bits(Index counter) const {
    const auto wide = static_cast<std::uint64_t>(counter);
    const std::uint32_t low = scramble(static_cast<std::uint32_t>(wide) ^ static_cast<std::uint32_t>(key_));
    return scramble(low + static_cast<std::uint32_t>(wide >> 32U) + static_cast<std::uint32_t>(key_ >> 32U));
  }

  /// Uniform in [0, 1).
  WEIR_ANYWHERE float uniform(Index counter) const {
    return static_cast<float>(static_cast<std::int32_t>(bits(counter) >> 8U)) * 0x1p-24F;
  }

  /// Uniform in [0, bound).
  WEIR_ANYWHERE Index below(Index bound, Index counter) const {
    return static_cast<Index>(fork(counter).key_ % static_cast<std::uint64_t>(bound));
  }

 private:
  // The finalisers of SplitMix64 and MurmurHash3: one-to-one, and each input bit reaches every output bit.
  WEIR_ANYWHERE static std::uint64_t scramble(std::uint64_t x) {
    x += 0x9e3779b97f4a7c15ULL;
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31U);
  }
  WEIR_ANYWHERE static std::uint32_t scramble(std::uint32_t x) {
    x = (x ^ (x >> 16U)) * 0x85ebca6bU;
    x = (x ^ (x >> 13U)) * 0xc2b2ae35U;
    return x ^ (x >> 16U);
  }

  std::uint64_t key_;
};

/// Unlike `std::shuffle`, gives the same order under every standard library.
template <class T>
void shuffle(std::span<T> items, RandomKey key) {
  for (auto last = static_cast<Index>(items.size()) - 1; last > 0; --last) {
    std::swap(items[last], items[key.below(last + 1, last)]);
  }
}

}  // namespace weir
