#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/detector.h"

namespace weir {

/// A frozen BERT or XLM-RoBERTa with its tokenizer, read from a Hugging Face folder as it is.
class TextEncoder {
 public:
  TextEncoder(const std::filesystem::path& folder, Placement placement);
  ~TextEncoder();

  Index width() const;

  /// [texts, width]: the last layer's mean over each text's tokens. An over-long text loses its end. On a
  /// GPU, the first texts are also embedded on the CPU, and it fails if the two disagree.
  std::vector<float> embed(std::span<const std::string> texts);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The folder `given`, or if that is empty, the default model's folder in the Hugging Face cache or
/// in Weir's own. If both lack it, the error gives the command that fetches it.
std::filesystem::path find_text_model(const std::string& given);

}  // namespace weir
