#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "engine/tensor.h"
#include "models/bert/config.h"
#include "models/detector.h"

namespace weir {

/// The tokens of several texts, one text after another.
struct PackedTokens {
  std::vector<Index> ids;
  std::vector<Index> offsets{0};  ///< [texts + 1]

  void add(std::span<const Index> text) {
    ids.insert(ids.end(), text.begin(), text.end());
    offsets.push_back(std::ssize(ids));
  }
};

/// The frozen weights of a BERT or XLM-RoBERTa on one device, and its forward pass.
class Bert {
 public:
  Bert(const std::filesystem::path& weights, const BertConfig& config, Placement placement);

  /// [texts, width]: the last layer's mean over each text.
  Tensor embed(const PackedTokens& tokens) const;

 private:
  class InFp32;
  class InBf16;

  // One of the two, by the type of the activations.
  std::shared_ptr<const InFp32> in_fp32_;
  std::shared_ptr<InBf16> in_bf16_;
};

}  // namespace weir
