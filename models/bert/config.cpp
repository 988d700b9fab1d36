#include "models/bert/config.h"

#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "io/files.h"

namespace weir {
namespace {

using Json = nlohmann::json;

constexpr Index kLargestSize = 1 << 24;  // so that no product of two sizes overflows

Index size_at(const Json& config, const char* key, Index least = 1) {
  const Json value = config.value(key, Json());
  require(value.is_number_integer() && value >= least && value <= kLargestSize, key,
          " must be a whole number from ", least, " to ", kLargestSize, ", not ", value.dump());
  return value.get<Index>();
}

/// A setting that may be left out, but has one supported value.
void require_only(const Json& config, const char* key, const Json& supported) {
  const Json value = config.value(key, supported);
  require(value == supported, "the ", key, " ", value.dump(), " is not supported, only ", supported.dump());
}

BertConfig parse(const Json& config) {
  require(config.is_object(), "it is not a JSON object");
  const Json type = config.value("model_type", Json());
  require(type == "bert" || type == "xlm-roberta", "the model_type ", type.dump(),
          R"( is not supported, only "bert" and "xlm-roberta")");
  require_only(config, "hidden_act", "gelu");
  require_only(config, "position_embedding_type", "absolute");
  require_only(config, "is_decoder", false);
  const Json epsilon = config.value("layer_norm_eps", Json(1e-12));
  require(epsilon.is_number() && epsilon > 0, "layer_norm_eps must be a positive number, not ",
          epsilon.dump());

  const BertConfig parsed{.vocabulary = size_at(config, "vocab_size"),
                          .width = size_at(config, "hidden_size"),
                          .layers = size_at(config, "num_hidden_layers"),
                          .heads = size_at(config, "num_attention_heads"),
                          .inner_width = size_at(config, "intermediate_size"),
                          .positions = size_at(config, "max_position_embeddings"),
                          .token_types = size_at(config, "type_vocab_size"),
                          .epsilon = epsilon.get<float>(),
                          .padding_id = type == "bert" ? kNone : size_at(config, "pad_token_id", 0)};
  require(parsed.width % parsed.heads == 0, "a hidden_size of ", parsed.width, " does not divide into ",
          parsed.heads, " heads");
  require(parsed.max_tokens() > 2, "max_position_embeddings leaves no room for a text");
  return parsed;
}

}  // namespace

BertConfig BertConfig::read(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.json";
  const std::string text = io::read_file(path);
  try {
    return parse(Json::parse(text, nullptr, false));
  } catch (const Error& error) {
    fail(path.native(), ": ", error.what());
  }
}

}  // namespace weir
