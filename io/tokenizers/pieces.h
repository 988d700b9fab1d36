#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base.h"

namespace weir::io {

/// A vocabulary, and the rule that cuts plain text into its pieces.
class Pieces {
 public:
  virtual ~Pieces() = default;

  /// One more than the largest id.
  virtual Index size() const = 0;

  /// `kNone` if there is no such piece.
  virtual Index id_of(const std::string& piece) const = 0;

  /// Appends the ids of valid UTF-8. It may stop once `ids` holds `enough`.
  virtual void cut(std::string_view text, Index enough, std::vector<Index>& ids) const = 0;
};

struct WordPieceOptions {
  bool lower_case = true;
  bool strip_accents = true;
  bool split_chinese = true;  ///< whether each ideograph is a word
  std::string unknown = "[UNK]";
};

/// BERT's. A piece's id is its place in `vocabulary`.
std::unique_ptr<Pieces> word_pieces(const std::vector<std::string>& vocabulary,
                                    const WordPieceOptions& options);

/// XLM-RoBERTa's, from a sentencepiece model file.
std::unique_ptr<Pieces> sentence_pieces(const std::filesystem::path& model);

}  // namespace weir::io
