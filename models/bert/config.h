#pragma once

#include <filesystem>

#include "engine/base.h"

namespace weir {

/// What `config.json` says of an encoder.
struct BertConfig {
  Index vocabulary;
  Index width;
  Index layers;
  Index heads;
  Index inner_width;  ///< of the feed-forward block
  Index positions;
  Index token_types;
  float epsilon;

  /// RoBERTa counts positions from one past its padding token's id, and gives that token the id as its
  /// position. BERT counts from 0, which `kNone` yields.
  Index padding_id = kNone;

  Index max_tokens() const { return positions - (padding_id + 1); }

  /// Refuses, by name, a model that Weir would compute wrongly.
  static BertConfig read(const std::filesystem::path& folder);
};

}  // namespace weir
