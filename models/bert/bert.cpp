#include "models/bert/bert.h"

#include "autograd/ops/matmul.h"
#include "autograd/ops/segment.h"

namespace weir {

/// Finds tensors under either style of names, and puts them on a device.
class Bert::Reader {
 public:
  Reader(const std::filesystem::path& path, const BertConfig& config, Placement placement)
      : path_(path), file_(path), config_(config), placement_(placement) {
    for (const std::string& name : file_.names()) {
      for (const char* prefix : {"bert.", "roberta."}) {
        if (name.starts_with(join(prefix, "embeddings."))) prefix_ = prefix;
      }
    }
  }

  /// The tensor's name in the file, once its shape is known to be right.
  std::string checked(std::string_view name, const Shape& shape) const {
    std::string stored = join(prefix_, name);
    file_.require_shape(stored, shape);
    return stored;
  }

  /// The tensors of one shape, stacked along their first dimension.
  Tensor stacked(const std::vector<std::string>& names, const Shape& shape) {
    const Tensor values = staged(names, shape);
    return Tensor::from(placement_.stream, values.shape(),
                        {values.span().data, values.span().data + values.count()});
  }

  /// One product for several linear layers that read the same input.
  Projection projection(std::string_view parent, std::initializer_list<const char*> parts, Index in,
                        Index out) {
    const auto names = [&](const char* kind) {
      std::vector<std::string> all;
      for (const char* part : parts) all.push_back(join(parent, part, kind));
      return all;
    };
    Projection made{.bias = stacked(names(".bias"), {out}), .precision = placement_.precision};
    if (placement_.stream.is_cpu()) {
      made.weight = staged(names(".weight"), {out, in});
      linear(made.weight.new_zeros({1, in}), {made.weight, made.precision, &made.packed});
    } else {
      made.weight = stacked(names(".weight"), {out, in});
    }
    return made;
  }

  Norm norm(std::string_view parent) {
    const auto part = [&](const char* name, const char* old_name) {
      const bool old = file_.contains(join(prefix_, parent, "LayerNorm.", old_name));
      return stacked({join(parent, "LayerNorm.", old ? old_name : name)}, {config_.width});
    };
    return {part("weight", "gamma"), part("bias", "beta"), config_.epsilon};
  }

  Layer layer(Index number) {
    file_ = io::SafetensorsFile(path_);  // lets go of the pages that earlier layers were read from
    const std::string at = join("encoder.layer.", number, ".");
    const Index width = config_.width;
    return {.qkv = projection(at + "attention.self.", {"query", "key", "value"}, width, width),
            .attention_out = projection(at, {"attention.output.dense"}, width, width),
            .attention_norm = norm(at + "attention.output."),
            .expand = projection(at, {"intermediate.dense"}, width, config_.inner_width),
            .contract = projection(at, {"output.dense"}, config_.inner_width, width),
            .output_norm = norm(at + "output.")};
  }

 private:
  /// The same as `stacked`, but in CPU memory that the next call overwrites.
  Tensor staged(const std::vector<std::string>& names, const Shape& shape) {
    for (const std::string& name : names) checked(name, shape);
    const Shape whole = shape.with(0, std::ssize(names) * shape[0]);
    if (!staging_ || staging_.count() < whole.count()) staging_ = Tensor::empty(Stream(), {whole.count()});
    float* next = staging_.span().data;
    for (const std::string& name : names) {
      file_.read(join(prefix_, name), shape, {next, next + shape.count()});
      next += shape.count();
    }
    return staging_.column_range(0, whole.count()).view(whole);
  }

  std::filesystem::path path_;
  io::SafetensorsFile file_;
  BertConfig config_;
  Placement placement_;
  std::string prefix_;
  Tensor staging_;
};

Bert::Bert(const std::filesystem::path& weights, const BertConfig& config, Placement placement)
    : config_(config), placement_(placement), file_(weights) {
  Reader read(weights, config, placement);
  words_ = read.checked("embeddings.word_embeddings.weight", {config.vocabulary, config.width});
  positions_ = read.stacked({"embeddings.position_embeddings.weight"}, {config.positions, config.width});
  first_type_ = read.stacked({"embeddings.token_type_embeddings.weight"}, {config.token_types, config.width})
                    .row_range(0, 1);
  embedding_norm_ = read.norm("embeddings.");
  for (Index number = 0; number < config.layers; ++number) layers_.push_back(read.layer(number));
}

Tensor Bert::embed(const PackedTokens& tokens) const {
  const Groups texts = Groups::from_offsets(placement_.stream, tokens.offsets);
  Tensor x = embed_tokens(tokens);
  for (const Layer& layer : layers_) x = encode(layer, x, texts);
  return segment_reduce(x, texts, Reduce::kMean);
}

Tensor Bert::embed_tokens(const PackedTokens& tokens) const {
  std::vector<Index> positions;
  for (std::size_t text = 1; text < tokens.offsets.size(); ++text) {
    Index last = config_.padding_id;
    for (Index token = tokens.offsets[text - 1]; token < tokens.offsets[text]; ++token)
      positions.push_back(tokens.ids[token] == config_.padding_id ? config_.padding_id : ++last);
    require(last < config_.positions, "a text is longer than the model's ", config_.max_tokens(), " tokens");
  }
  const Stream stream = placement_.stream;
  const Tensor words =
      Tensor::from(stream, {std::ssize(tokens.ids), config_.width}, file_.rows(words_, tokens.ids));
  return add_layer_norm(words, first_type_, positions_, embedding_norm_, Tensor::from(stream, positions));
}

// Where a fused op follows a product, that op adds the bias.
Tensor Bert::encode(const Layer& layer, const Tensor& x, const Groups& texts) const {
  const Tensor context =
      packed_attention(layer.qkv(x, layer.qkv.bias), texts, config_.heads, placement_.precision);
  const Tensor attended =
      add_layer_norm(layer.attention_out(context), layer.attention_out.bias, x, layer.attention_norm);
  const Tensor inner = bias_gelu(layer.expand(attended), layer.expand.bias);
  return add_layer_norm(layer.contract(inner), layer.contract.bias, attended, layer.output_norm);
}

Tensor Bert::Projection::operator()(const Tensor& x, const Tensor& added) const {
  kernels::PackedWeight used = packed;
  Tensor out = linear(x, {weight, precision, &used}, added);
  require(used.parts.size() == packed.parts.size(), "the text model was loaded for another instruction set");
  return out;
}

}  // namespace weir
