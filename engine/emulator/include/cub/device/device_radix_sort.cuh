#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <vector>

#include "weir_emulator/library.h"

// The emulator's stand-in for CUB's header of this name.

namespace cub {

struct DeviceRadixSort {
  /// A stable sort by the bits [begin_bit, end_bit) of each key.
  template <std::integral Key, class Value, std::integral Count>
  static cudaError_t SortPairs(void* storage, std::size_t& storage_bytes, const Key* keys, Key* sorted_keys,
                               const Value* values, Value* sorted_values, Count count, int begin_bit = 0,
                               int end_bit = sizeof(Key) * 8, cudaStream_t stream = nullptr) {
    using weir::emulator::operand;
    using weir::emulator::refuse;
    constexpr int kBits = sizeof(Key) * 8;
    if (begin_bit < 0 || begin_bit > end_bit || end_bit > kBits) {
      return refuse(cudaErrorInvalidValue, "SortPairs: the range of bits is not within the key");
    }
    const auto overlap = [count](const auto* a, const auto* b) { return a < b + count && b < a + count; };
    if (storage && (overlap(keys, sorted_keys) || overlap(values, sorted_values))) {
      return refuse(cudaErrorInvalidValue, "SortPairs: an output overlaps its input");
    }
    const auto digits = [=](std::size_t i) -> std::uint64_t {
      constexpr std::uint64_t kSign = std::uint64_t{std::is_signed_v<Key>} << (kBits - 1);
      if (begin_bit == end_bit) return 0;
      return (static_cast<std::uint64_t>(keys[i]) ^ kSign) >> begin_bit << (64 - (end_bit - begin_bit));
    };
    return weir::emulator::launch_with_storage(
        "cub::DeviceRadixSort::SortPairs", storage, storage_bytes, stream,
        {operand("the keys", keys, count), operand("the sorted keys", sorted_keys, count),
         operand("the values", values, count), operand("the sorted values", sorted_values, count)},
        [=] {
          std::vector<std::size_t> order(count);
          std::iota(order.begin(), order.end(), 0);
          std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
            return digits(a) == digits(b) ? a < b : digits(a) < digits(b);
          });
          for (std::size_t i = 0; i < order.size(); ++i) {
            sorted_keys[i] = keys[order[i]];
            sorted_values[i] = values[order[i]];
          }
        });
  }
};

}  // namespace cub
