#pragma once

#include <cmath>
#include <filesystem>
#include <map>

#include "engine/error.h"
#include "engine/random.h"
#include "io/files.h"
#include "io/safetensors.h"

namespace weir::test {

/// A BERT with random weights, whose pieces are single ASCII characters. So texts that differ embed
/// differently.
struct TinyBert {
  Index width = 24;
  Index layers = 2;
  Index heads = 2;
  Index inner_width = 40;
  Index positions = 128;
  bool roberta = false;  ///< whether it counts positions as RoBERTa does

  struct Values {
    Shape shape;
    std::vector<float> values;
  };
  using Weights = std::map<std::string, Values>;

  static std::vector<std::string> vocabulary() {
    std::vector<std::string> pieces{"[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"};
    for (const char* prefix : {"", "##"}) {
      for (char letter = '!'; letter <= '~'; ++letter) pieces.push_back(prefix + std::string(1, letter));
    }
    return pieces;
  }

  Weights weights() const {
    Weights all;
    const auto add = [&](const std::string& name, const Shape& shape, float centre, float spread) {
      const RandomKey key = RandomKey(0).fork(name);
      std::vector<float> values(shape.count());
      for (Index i = 0; i < shape.count(); ++i) values[i] = centre + spread * (2 * key.uniform(i) - 1);
      all[name] = {shape, std::move(values)};
    };
    const auto add_linear = [&](const std::string& name, Index in, Index out) {
      add(name + ".weight", {out, in}, 0, std::sqrt(3 / static_cast<float>(in)));
      add(name + ".bias", {out}, 0, 0.1F);
    };
    const auto add_norm = [&](const std::string& parent) {
      add(parent + "LayerNorm.weight", {width}, 1, 0.2F);
      add(parent + "LayerNorm.bias", {width}, 0, 0.1F);
    };
    add("embeddings.word_embeddings.weight", {std::ssize(vocabulary()), width}, 0, 1);
    add("embeddings.position_embeddings.weight", {positions, width}, 0, 0.3F);
    add("embeddings.token_type_embeddings.weight", {2, width}, 0, 0.1F);
    add_norm("embeddings.");
    for (Index layer = 0; layer < layers; ++layer) {
      const std::string at = join("encoder.layer.", layer, ".");
      for (const char* part : {"self.query", "self.key", "self.value", "output.dense"})
        add_linear(join(at, "attention.", part), width, width);
      add_norm(at + "attention.output.");
      add_linear(at + "intermediate.dense", width, inner_width);
      add_linear(at + "output.dense", inner_width, width);
      add_norm(at + "output.");
    }
    return all;
  }

  static void write_weights(const std::filesystem::path& folder, const Weights& weights) {
    std::vector<io::NamedTensor> tensors;
    for (const auto& [name, tensor] : weights) tensors.push_back({name, tensor.shape, tensor.values});
    io::write_safetensors(folder / "model.safetensors", tensors, {{"format", "pt"}});
  }

  /// Makes a Hugging Face folder.
  void write(const std::filesystem::path& folder) const {
    std::filesystem::create_directories(folder);
    std::string lines;
    for (const std::string& piece : vocabulary()) lines += piece + "\n";
    io::write_file(folder / "vocab.txt", lines);
    io::write_file(folder / "config.json",
                   join(R"({"model_type": ")", roberta ? "xlm-roberta" : "bert", R"(", "vocab_size": )",
                        vocabulary().size(), R"(, "hidden_size": )", width, R"(, "num_hidden_layers": )",
                        layers, R"(, "num_attention_heads": )", heads, R"(, "intermediate_size": )",
                        inner_width, R"(, "max_position_embeddings": )", positions,
                        R"(, "type_vocab_size": 2, "pad_token_id": 1, "hidden_act": "gelu"})"));
    write_weights(folder, weights());
  }
};

}  // namespace weir::test
