// Text is cleaned, perhaps folded, and split at spaces and around punctuation. Each word is then covered from
// the left by the longest pieces that the vocabulary has.

#include <algorithm>
#include <span>
#include <unordered_map>

#include "engine/error.h"
#include "io/tokenizers/pieces.h"
#include "io/tokenizers/unicode.h"

namespace weir::io {
namespace {

constexpr Index kLongestWord = 100;  // in letters; a longer one is unknown
constexpr std::string_view kContinues = "##";

bool is_dropped(Letter letter) {
  if (letter == '\t' || letter == '\n' || letter == '\r') return false;
  const utf8proc_category_t category = utf8proc_category(letter);
  return letter == 0xfffd || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_CO;
}

/// BERT counts ASCII's symbols, such as `$`, as punctuation too.
bool is_punctuation(Letter letter) {
  const utf8proc_category_t category = utf8proc_category(letter);
  return category >= UTF8PROC_CATEGORY_PC &&
         category <= (letter < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

bool is_ideograph(Letter letter) {
  constexpr std::pair<Letter, Letter> kBlocks[] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},
                                                   {0x20000, 0x2a6df}, {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf},
                                                   {0x2f800, 0x2fa1f}};
  return std::ranges::any_of(kBlocks,
                             [&](auto block) { return block.first <= letter && letter <= block.second; });
}

class WordPieces : public Pieces {
 public:
  WordPieces(const std::vector<std::string>& vocabulary, const WordPieceOptions& options)
      : options_(options), size_(std::ssize(vocabulary)) {
    ids_.reserve(size_);
    for (Index id = 0; id < size_; ++id) {
      ids_[vocabulary[id]] = id;
      longest_piece_ = std::max(longest_piece_, vocabulary[id].size());
    }
    unknown_ = WordPieces::id_of(options.unknown);
  }

  Index size() const override { return size_; }

  Index id_of(const std::string& piece) const override {
    const auto found = ids_.find(piece);
    return found == ids_.end() ? kNone : found->second;
  }

  void cut(std::string_view text, Index enough, std::vector<Index>& ids) const override {
    std::vector<Letter> word;
    const auto end_word = [&] {
      cover(word, ids);
      word.clear();
    };
    while (!text.empty() && std::ssize(ids) < enough) {
      const Letter written = take_letter(text);
      if (is_dropped(written)) continue;
      const bool ideograph = options_.split_chinese && is_ideograph(written);
      fold(written, [&](Letter letter) {
        const bool alone = ideograph || is_punctuation(letter);
        if (alone || is_space(letter)) end_word();
        if (!is_space(letter) && std::ssize(word) <= kLongestWord) word.push_back(letter);
        if (alone) end_word();
      });
    }
    end_word();
  }

 private:
  /// Gives `take` what is left of a letter once its accents and case are gone.
  void fold(Letter written, const auto& take) const {
    Letter parts[4] = {written};  // no canonical decomposition is longer
    const auto count =
        options_.strip_accents ? utf8proc_decompose_char(written, parts, 4, UTF8PROC_DECOMPOSE, nullptr) : 1;
    for (const Letter letter : std::span(parts, count)) {
      if (options_.strip_accents && utf8proc_category(letter) == UTF8PROC_CATEGORY_MN) continue;
      take(options_.lower_case ? utf8proc_tolower(letter) : letter);
      // The one capital whose small form is two letters.
      if (options_.lower_case && letter == U'İ') take(0x307);
    }
  }

  /// A word that cannot be covered whole is one unknown token.
  void cover(std::span<const Letter> word, std::vector<Index>& ids) const {
    const std::size_t before = ids.size();
    bool covered = std::ssize(word) <= kLongestWord;
    for (std::string_view prefix; covered && !word.empty(); prefix = kContinues) {
      const auto [id, letters] = longest_piece(prefix, word);
      ids.push_back(id);
      word = word.subspan(letters);
      covered = id != kNone;
    }
    if (covered) return;
    ids.resize(before);
    ids.push_back(unknown_);
  }

  /// Its id, and how many letters it takes from the start of `word`.
  std::pair<Index, std::size_t> longest_piece(std::string_view prefix, std::span<const Letter> word) const {
    std::string piece(prefix);
    std::size_t ends[kLongestWord];
    std::size_t letters = 0;
    for (; letters < word.size() && piece.size() < longest_piece_; ++letters) {
      append_letter(piece, word[letters]);
      ends[letters] = piece.size();
    }
    for (; letters > 0; --letters) {
      piece.resize(ends[letters - 1]);
      if (const Index id = id_of(piece); id != kNone) return {id, letters};
    }
    return {kNone, 0};
  }

  WordPieceOptions options_;
  Index size_;
  std::unordered_map<std::string, Index> ids_;
  std::size_t longest_piece_ = 0;  // in bytes
  Index unknown_;
};

}  // namespace

std::unique_ptr<Pieces> word_pieces(const std::vector<std::string>& vocabulary,
                                    const WordPieceOptions& options) {
  return std::make_unique<WordPieces>(vocabulary, options);
}

}  // namespace weir::io
