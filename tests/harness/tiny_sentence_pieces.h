#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weir {

/// The bytes of a sentencepiece model with five ordinary pieces, and then `more` with their scores.
inline std::string tiny_sentence_pieces(const std::vector<std::pair<std::string, float>>& more = {}) {
  const auto bytes_of = [](const auto& value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  // Protobuf's wire format, with the length in two bytes.
  const auto field = [](int number, const std::string& content) {
    return std::string{static_cast<char>(8 * number + 2), static_cast<char>(content.size() % 128 + 128),
                       static_cast<char>(content.size() / 128)} +
           content;
  };

  // The normaliser is a double-array trie with one rule, which deletes U+0001.
  std::uint32_t trie[512] = {256U << 10U};
  trie[257] = 1U | 1U << 8U | 3U << 10U;
  trie[258] = 1U << 31U;
  std::string model = field(3, field(2, bytes_of(std::uint32_t{sizeof(trie)}) + bytes_of(trie) + '\0'));

  const auto add = [&](const std::string& piece, float score, char kind = 1) {
    model += field(1, field(1, piece) + '\x15' + bytes_of(score) + '\x18' + kind);
  };
  add("<unk>", 0, 2);
  add("<s>", 0, 3);
  add("</s>", 0, 3);
  add("▁", -1);      // 4, as XLM-RoBERTa numbers them
  add("▁port", -2);  // 5
  add("s", -3);      // 6
  add("▁ports", -6);
  add("scan", -4);  // 8
  for (const auto& [piece, score] : more) add(piece, score);
  return model;
}

}  // namespace weir
