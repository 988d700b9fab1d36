#include <sentencepiece_processor.h>

#include "engine/error.h"
#include "io/files.h"
#include "io/tokenizers/pieces.h"
#include "io/tokenizers/unicode.h"

namespace weir::io {
namespace {

/// XLM-RoBERTa puts these first, so each of the file's other pieces moves up by one, and `<mask>` comes last.
constexpr std::string_view kFirstPieces[] = {"<s>", "<pad>", "</s>", "<unk>"};
constexpr Index kUnknown = 3;

class SentencePieces : public Pieces {
 public:
  explicit SentencePieces(const std::filesystem::path& model) {
    require(processor_.LoadFromSerializedProto(read_file(model)).ok(), model.native(),
            ": it is cut off, or not a sentencepiece model");
    require(processor_.unk_id() == 0 && processor_.bos_id() == 1 && processor_.eos_id() == 2, model.native(),
            ": its first pieces are not XLM-RoBERTa's");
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

  void cut(std::string_view text, Index, std::vector<Index>& ids) const override {
    for (const int id : processor_.EncodeAsIds(text)) ids.push_back(id == 0 ? kUnknown : id + 1);
  }

 private:
  sentencepiece::SentencePieceProcessor processor_;
};

}  // namespace

std::unique_ptr<Pieces> sentence_pieces(const std::filesystem::path& model) {
  return std::make_unique<SentencePieces>(model);
}

}  // namespace weir::io
