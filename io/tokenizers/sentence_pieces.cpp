// The library supplies the pieces, their scores and the normaliser. But `transformers`, which the models are
// tuned and used with, does not run that library, and departs from it twice. So this file follows it there:
//
// - It normalises one grapheme at a time.
// - It adds scores in double, so a run such as "-----" has exact ties, where the library's floats pick by
// rounding.

#include <sentencepiece_processor.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/error.h"
#include "io/files.h"
#include "io/text.h"
#include "io/tokenizers/pieces.h"
#include "io/tokenizers/unicode.h"

namespace weir::io {
namespace {

/// XLM-RoBERTa puts these first, so each of the file's other pieces moves up by one, and `<mask>` comes last.
constexpr std::string_view kFirstPieces[] = {"<s>", "<pad>", "</s>", "<unk>"};
constexpr Index kUnknown = 3;
constexpr double kUnknownPenalty = 10;  // below the rarest piece's score
constexpr std::string_view kWordStart = "▁";
constexpr char kFence = '\x01';  // the normaliser deletes it, and combines no letters across it

/// Past this many bytes without a space, one is assumed, to bound memory.
constexpr std::size_t kLongestRun = 1 << 20;

/// Removes the first grapheme, a letter with all that attaches to it, and returns it.
std::string_view take_grapheme(std::string_view& text) {
  const std::string_view all = text;
  utf8proc_int32_t state = 0;
  for (Letter last = take_letter(text); !text.empty();) {
    std::string_view rest = text;
    const Letter next = take_letter(rest);
    if (utf8proc_grapheme_break_stateful(std::exchange(last, next), next, &state)) break;
    text = rest;
  }
  return all.substr(0, all.size() - text.size());
}

std::string fence_letters(std::string_view text) {
  std::string fenced;
  while (!text.empty()) {
    append_letter(fenced, take_letter(text));
    fenced += kFence;
  }
  return fenced;
}

class SentencePieces : public Pieces {
 public:
  explicit SentencePieces(const std::filesystem::path& model) {
    require(processor_.LoadFromSerializedProto(read_file(model)).ok(), model.native(),
            ": it is cut off, or not a sentencepiece model");
    require(processor_.unk_id() == 0 && processor_.bos_id() == 1 && processor_.eos_id() == 2, model.native(),
            ": its first pieces are not XLM-RoBERTa's");
    require(normalized(fence_letters("a b")) == "a b", model.native(),
            ": its normaliser is not XLM-RoBERTa's");
    for (int id = 0; id < processor_.GetPieceSize(); ++id) {
      longest_piece_ = std::max(longest_piece_, processor_.IdToPiece(id).size());
      unknown_score_ = std::min(unknown_score_, processor_.GetScore(id) - kUnknownPenalty);
    }
  }

  Index size() const override { return processor_.GetPieceSize() + 2; }

  Index id_of(const std::string& piece) const override {
    for (Index id = 0; id < std::ssize(kFirstPieces); ++id) {
      if (piece == kFirstPieces[id]) return id;
    }
    if (piece == "<mask>") return size() - 1;
    const int id = processor_.PieceToId(piece);
    return id == 0 ? kNone : id + 1;
  }

  void cut(std::string_view text, Index enough, std::vector<Index>& ids) const override {
    while (!text.empty() && std::ssize(ids) < enough) {
      std::string run;
      while (!text.empty() && run.size() < kLongestRun) {
        const std::string_view grapheme = take_grapheme(text);
        if (grapheme == " ") break;
        run += fence_grapheme(grapheme);
      }
      const std::string words = normalized(run) + ' ';
      std::string word;
      for (std::string_view rest = words; !rest.empty();) {
        if (const Letter letter = take_letter(rest); !is_space(letter)) {
          append_letter(word, letter);
        } else if (!word.empty()) {
          cut_word(join(kWordStart, std::exchange(word, {})), ids);
        }
      }
    }
  }

 private:
  /// This version of the library shows its normal form only through the pieces. Outer spaces are lost.
  std::string normalized(std::string_view text) const {
    std::string joined;
    for (const std::string& piece : processor_.EncodeAsPieces(text)) joined += piece;
    if (joined.starts_with(kWordStart)) joined.erase(0, kWordStart.size());
    return replace_all(joined, kWordStart, " ");
  }

  /// A grapheme of under six bytes counts as its shortest start that the normaliser has a rule for. Any other
  /// is normalised letter by letter.
  std::string fence_grapheme(std::string_view grapheme) const {
    std::string_view rest = grapheme;
    take_letter(rest);
    if (rest.empty() || grapheme.size() >= 6) return fence_letters(grapheme);
    std::string start;
    for (rest = grapheme; !rest.empty();) {
      const bool one_letter = start.empty();
      append_letter(start, take_letter(rest));
      const std::string probe = join("0", start, "0");
      if (normalized(probe) != (one_letter ? probe : normalized(fence_letters(probe)))) return start + kFence;
    }
    return fence_letters(grapheme);
  }

  /// The cut with the highest sum of scores, by Viterbi's algorithm. Of equals, the longest last piece wins.
  void cut_word(std::string_view word, std::vector<Index>& ids) const {
    struct Ending {
      double score = -INFINITY;
      std::size_t start = 0;
      Index id = kUnknown;
    };
    std::vector<Ending> best(word.size() + 1);  // by the byte that a cut ends at
    best[0].score = 0;
    for (std::string_view from = word; !from.empty(); take_letter(from)) {
      const std::size_t start = word.size() - from.size();
      std::string piece;
      for (std::string_view rest = from; !rest.empty() && piece.size() < longest_piece_;) {
        const bool one_letter = piece.empty();
        append_letter(piece, take_letter(rest));
        const Index id = id_of(piece);
        if (id == kNone && !one_letter) continue;
        const double score = best[start].score + score_of(id);
        Ending& ending = best[start + piece.size()];
        if (score > ending.score) ending = {score, start, id == kNone ? kUnknown : id};
      }
    }
    std::vector<Index> backwards;
    for (std::size_t end = word.size(); end > 0; end = best[end].start) {
      const bool repeats_unknown =
          best[end].id == kUnknown && !backwards.empty() && backwards.back() == kUnknown;
      if (!repeats_unknown) backwards.push_back(best[end].id);
    }
    ids.insert(ids.end(), backwards.rbegin(), backwards.rend());
  }

  double score_of(Index id) const {
    if (id == kNone) return unknown_score_;
    return id <= kUnknown || id == size() - 1 ? 0 : processor_.GetScore(static_cast<int>(id - 1));
  }

  sentencepiece::SentencePieceProcessor processor_;
  std::size_t longest_piece_ = 0;  // in bytes
  double unknown_score_ = 0;
};

}  // namespace

std::unique_ptr<Pieces> sentence_pieces(const std::filesystem::path& model) {
  return std::make_unique<SentencePieces>(model);
}

}  // namespace weir::io
