#include "models/bert/text_encoder.h"

#include <algorithm>
#include <cmath>

#include "engine/backend.h"
#include "engine/threads.h"
#include "io/tokenizers/tokenizer.h"
#include "models/bert/bert.h"
#include "models/scoring/cross_check.h"

namespace weir {
namespace {

// How many tokens a batch holds. The CPU's activations should stay in its cache, and a GPU needs enough rows
// to fill it.
constexpr Index kCpuBatchTokens = 1024;
constexpr Index kGpuBatchTokens = 16384;

/// How many texts are tokenized at a time.
constexpr Index kChunkTexts = 4096;

using TokenLists = std::span<const std::vector<Index>>;

/// As many of the first texts as fit, and at least one.
PackedTokens first_batch(TokenLists texts, Index capacity) {
  PackedTokens batch;
  for (const std::vector<Index>& text : texts) {
    if (!batch.ids.empty() && std::ssize(batch.ids) + std::ssize(text) > capacity) break;
    batch.add(text);
  }
  return batch;
}

}  // namespace

struct TextEncoder::Parts {
  Parts(const std::filesystem::path& folder, Placement place)
      : weights(folder / "model.safetensors"),
        placement(place),
        config(BertConfig::read(folder)),
        tokenizer(folder, config.max_tokens()),
        bert(weights, config, place),
        trusted(place.stream.is_cpu()) {
    require(tokenizer.size() <= config.vocabulary, folder.native(), ": the tokenizer has ", tokenizer.size(),
            " tokens, but the model only ", config.vocabulary);
  }

  void check_against_cpu(const PackedTokens& batch) const {
    const Tensor expected = Bert(weights, config, {Stream(), placement.precision}).embed(batch);
    require_finite(expected.to_vector());
    const Tensor actual = Tensor::from(Stream(), expected.shape(), bert.embed(batch).to_vector());
    require_agreement({{"", actual}}, {{"the text embedding", expected}}, placement.precision);
  }

  void require_finite(std::span<const float> values) const {
    require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }), weights.native(),
            ": these weights give an embedding that is not finite");
  }

  void append_embeddings(TokenLists texts, std::vector<float>& out) {
    if (!trusted) check_against_cpu(first_batch(texts, kCpuBatchTokens));
    trusted = true;
    while (!texts.empty()) {
      const Tensor means =
          bert.embed(first_batch(texts, placement.stream.is_cpu() ? kCpuBatchTokens : kGpuBatchTokens));
      const std::vector<float> values = means.to_vector();
      require_finite(values);
      out.insert(out.end(), values.begin(), values.end());
      texts = texts.subspan(means.rows());
    }
  }

  std::filesystem::path weights;
  Placement placement;
  BertConfig config;
  io::Tokenizer tokenizer;
  Bert bert;
  bool trusted;
};

TextEncoder::TextEncoder(const std::filesystem::path& folder, Placement placement)
    : parts_(std::make_unique<Parts>(folder, placement)) {}

// Nothing else asks for blocks of the weights' sizes, so the pools would keep them for good.
TextEncoder::~TextEncoder() {
  const Stream stream = parts_->placement.stream;
  parts_.reset();
  stream.backend().pool()->trim();
  cpu_backend().pool()->trim();
}

Index TextEncoder::width() const { return parts_->config.width; }

std::vector<float> TextEncoder::embed(std::span<const std::string> texts) {
  std::vector<float> embeddings;
  embeddings.reserve(texts.size() * width());
  for (Index first = 0; first < std::ssize(texts); first += kChunkTexts) {
    std::vector<std::vector<Index>> tokens(std::min(kChunkTexts, std::ssize(texts) - first));
    parallel_for(std::ssize(tokens), 64, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) tokens[i] = parts_->tokenizer.encode(texts[first + i]);
    });
    parts_->append_embeddings(tokens, embeddings);
  }
  return embeddings;
}

}  // namespace weir
