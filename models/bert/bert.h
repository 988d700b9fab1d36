#pragma once

#include <filesystem>
#include <vector>

#include "autograd/ops/bert.h"
#include "autograd/parameters.h"
#include "io/safetensors.h"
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
  class Reader;

  /// A linear layer. The CPU keeps only its packed copy, which halves the model's memory or better. There,
  /// `weight` gives the shape alone.
  struct Projection {
    Tensor weight;  ///< [out, in]
    Tensor bias;
    Precision precision;
    kernels::PackedWeight packed;

    /// x weight' + added
    Tensor operator()(const Tensor& x, const Tensor& added = {}) const;
  };

  struct Layer {
    Projection qkv;
    Projection attention_out;
    Norm attention_norm;
    Projection expand;
    Projection contract;
    Norm output_norm;
  };

  Tensor embed_tokens(const PackedTokens& tokens) const;
  Tensor encode(const Layer& layer, const Tensor& x, const Groups& texts) const;

  BertConfig config_;
  Placement placement_;

  // The table of words, most of a multilingual model, stays in its file: a batch reads only its own rows.
  io::SafetensorsFile file_;
  std::string words_;

  Tensor positions_;
  Tensor first_type_;  ///< [width]: every token is of the first type
  Norm embedding_norm_;
  std::vector<Layer> layers_;
};

}  // namespace weir
