#pragma once

#include <map>

#include "io/tokenizers/pieces.h"

namespace weir::io {

/// The tokenizer of a Hugging Face folder: XLM-RoBERTa's if it has a sentencepiece model, and else BERT's.
class Tokenizer {
 public:
  /// The folder's `model_max_length` may lower `max_tokens`.
  Tokenizer(const std::filesystem::path& folder, Index max_tokens);

  /// One more than the largest id.
  Index size() const { return size_; }

  /// The ids, between the opening and the closing token. An over-long text loses its end, and a special token
  /// that is spelt out in the text counts as that token. Many threads may call it at once.
  std::vector<Index> encode(std::string_view text) const;

 private:
  std::unique_ptr<const Pieces> pieces_;
  std::map<std::string, Index> specials_;
  Index opening_;
  Index closing_;
  Index max_tokens_;
  Index size_;
};

}  // namespace weir::io
