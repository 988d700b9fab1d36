#include "models/bert/bert.h"

#include <map>

#include "autograd/ops/bert.h"
#include "autograd/ops/elementwise.h"
#include "autograd/ops/segment.h"
#include "engine/backend.h"
#include "engine/step_graph.h"
#include "io/safetensors.h"

namespace weir {
namespace {

constexpr const char* kWords = "embeddings.word_embeddings.weight";

/// Finds tensors under either style of names, and puts them on a device.
class Reader {
 public:
  Reader(const std::filesystem::path& path, const BertConfig& model, Placement place)
      : config(model), placement(place), path_(path), file_(path) {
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
  Tensor stacked(const std::vector<std::string>& names, const Shape& shape) const {
    for (const std::string& name : names) checked(name, shape);
    const Tensor values = Tensor::empty(Stream(), shape.with(0, std::ssize(names) * shape[0]));
    float* next = values.span().data;
    for (const std::string& name : names) {
      file_.read(join(prefix_, name), shape, {next, next + shape.count()});
      next += shape.count();
    }
    return values.to(placement.stream);
  }

  Norm norm(std::string_view parent) const {
    const auto part = [&](const char* name, const char* old_name) {
      const bool old = file_.contains(join(prefix_, parent, "LayerNorm.", old_name));
      return stacked({join(parent, "LayerNorm.", old ? old_name : name)}, {config.width});
    };
    return {part("weight", "gamma"), part("bias", "beta"), config.epsilon};
  }

  /// Lets go of the pages that were read so far.
  void reopen() { file_ = io::SafetensorsFile(path_); }

  BertConfig config;
  Placement placement;

 private:
  std::filesystem::path path_;
  io::SafetensorsFile file_;
  std::string prefix_;
};

/// All of the model but its table of words. `Values` is the type of its activations.
template <class Values>
class Layers {
 public:
  explicit Layers(Reader& read)
      : config_(read.config),
        precision_(read.placement.precision),
        positions_(
            read.stacked({"embeddings.position_embeddings.weight"}, {config_.positions, config_.width})),
        first_type_(
            read.stacked({"embeddings.token_type_embeddings.weight"}, {config_.token_types, config_.width})
                .row_range(0, 1)),
        embedding_norm_(read.norm("embeddings.")) {
    for (Index number = 0; number < config_.layers; ++number) layers_.push_back(read_layer(read, number));
  }

  std::vector<Index> positions_of(const PackedTokens& tokens) const {
    std::vector<Index> positions;
    positions.reserve(tokens.ids.size());
    for (std::size_t text = 1; text < tokens.offsets.size(); ++text) {
      Index last = config_.padding_id;
      for (Index token = tokens.offsets[text - 1]; token < tokens.offsets[text]; ++token)
        positions.push_back(tokens.ids[token] == config_.padding_id ? config_.padding_id : ++last);
      require(last < config_.positions, "a text is longer than the model's ", config_.max_tokens(),
              " tokens");
    }
    return positions;
  }

  /// `picks` are each token's row of `words`, and its position. Where a fused op follows a product, that op
  /// adds the bias.
  Values operator()(const Values& words, const Picks& picks, const Sequences& texts) const {
    Values x = add_layer_norm(words, first_type_, positions_, embedding_norm_, picks);
    for (const Layer& layer : layers_) {
      const Values context =
          packed_attention(frozen_linear(x, layer.qkv, layer.qkv_bias), texts, config_.heads, precision_);
      x = add_layer_norm(frozen_linear(context, layer.attention_out), layer.attention_out_bias, x,
                         layer.attention_norm);
      const Values inner = bias_gelu(frozen_linear(x, layer.expand), layer.expand_bias);
      x = add_layer_norm(frozen_linear(inner, layer.contract), layer.contract_bias, x, layer.output_norm);
    }
    return x;
  }

 private:
  static constexpr bool kFloats = std::is_same_v<Values, Tensor>;
  using Weights = std::conditional_t<kFloats, FrozenWeight, Bf16Tensor>;

  struct Layer {
    Weights qkv;  ///< one product for the three
    Values qkv_bias;
    Weights attention_out;
    Tensor attention_out_bias;
    Norm attention_norm;
    Weights expand;
    Tensor expand_bias;
    Weights contract;
    Tensor contract_bias;
    Norm output_norm;
  };

  Layer read_layer(Reader& read, Index number) const {
    read.reopen();
    const std::string at = join("encoder.layer.", number, ".");
    const auto stacked = [&](std::vector<std::string> names, const char* kind, const Shape& shape) {
      for (std::string& name : names) name = join(at, name, kind);
      return read.stacked(names, shape);
    };
    const auto bias = [&](const std::vector<std::string>& names, Index out) {
      return stacked(names, ".bias", {out});
    };
    const auto weight = [&](const std::vector<std::string>& names, Index out, Index in) {
      if constexpr (kFloats) {
        return FrozenWeight(stacked(names, ".weight", {out, in}), precision_);
      } else {
        return Bf16Tensor(stacked(names, ".weight", {out, in}));
      }
    };
    const std::vector<std::string> qkv{"attention.self.query", "attention.self.key", "attention.self.value"};
    const Index width = config_.width;
    const Index inner = config_.inner_width;
    return {.qkv = weight(qkv, width, width),
            .qkv_bias = Values(bias(qkv, width)),
            .attention_out = weight({"attention.output.dense"}, width, width),
            .attention_out_bias = bias({"attention.output.dense"}, width),
            .attention_norm = read.norm(at + "attention.output."),
            .expand = weight({"intermediate.dense"}, inner, width),
            .expand_bias = bias({"intermediate.dense"}, inner),
            .contract = weight({"output.dense"}, width, inner),
            .contract_bias = bias({"output.dense"}, width),
            .output_norm = read.norm(at + "output.")};
  }

  BertConfig config_;
  Precision precision_;
  Values positions_;
  Tensor first_type_;  ///< [width]: every token is of the first type
  Norm embedding_norm_;
  std::vector<Layer> layers_;
};

}  // namespace

/// The table of words, most of a multilingual model, stays in its file: a batch reads only its own rows.
class Bert::InFp32 {
 public:
  InFp32(const std::filesystem::path& path, Reader& read)
      : stream_(read.placement.stream),
        width_(read.config.width),
        file_(path),
        words_(read.checked(kWords, {read.config.vocabulary, width_})),
        layers_(read) {}

  Tensor embed(const PackedTokens& tokens) const {
    const Sequences texts = Sequences::from_offsets(stream_, tokens.offsets);
    const Tensor words = Tensor::from(stream_, {texts.tokens, width_}, file_.rows(words_, tokens.ids));
    const Picks picks{.of_other = Tensor::from(stream_, layers_.positions_of(tokens))};
    return segment_reduce(layers_(words, picks, texts), Groups::from_offsets(stream_, tokens.offsets),
                          Reduce::kMean);
  }

 private:
  Stream stream_;
  Index width_;
  io::SafetensorsFile file_;
  std::string words_;
  Layers<Tensor> layers_;
};

/// On a GPU with bf16. The table of words is there too, since copying a batch's rows would move as much as 50
/// MB.
class Bert::InBf16 {
 public:
  explicit InBf16(Reader& read)
      : words_(read.stacked({kWords}, {read.config.vocabulary, read.config.width})), layers_(read) {}

  Tensor embed(const PackedTokens& tokens) {
    for (const Index id : tokens.ids)
      require(id >= 0 && id < words_.matrix().rows, "the text model has no token ", id);
    if (tokens.offsets.size() == 2 && !tokens.ids.empty()) return replay(tokens);
    const Stream stream = words_.stream();
    const Sequences texts = Sequences::from_offsets(stream, tokens.offsets);
    return forward({Tensor::from(stream, tokens.ids), Tensor::from(stream, layers_.positions_of(tokens))},
                   texts);
  }

 private:
  /// One text is bound by its launches, so it is padded to one of a few sizes that each have a graph.
  static constexpr Index kSizeStep = 32;

  /// The padding is a second text, whose mean is dropped.
  struct Replay {
    Replay(const InBf16& model, Index size)
        : input(Tensor::empty(model.words_.stream(), {2 * size + 3}, DType::kIndex)),
          means(input.new_empty({2, model.words_.matrix().columns})),
          graph(input.stream(), [this, &model, size] {
            assign(means, model.forward({input.column_range(0, size), input.column_range(size, size)},
                                        {input.column_range(2 * size, 3), size, size}));
          }) {}

    Tensor input;  ///< the ids, the positions and the offsets, for one copy
    Tensor means;
    StepGraph graph;
  };

  Tensor forward(const Picks& picks, const Sequences& texts) const {
    return sequence_means(layers_(words_, picks, texts), texts);
  }

  Tensor replay(const PackedTokens& text) {
    const Index length = std::ssize(text.ids);
    const Index size = round_up(length, kSizeStep);
    std::vector<Index> input(2 * size);
    std::ranges::copy(text.ids, input.begin());
    std::ranges::copy(layers_.positions_of(text), input.begin() + size);
    input.insert(input.end(), {0, length, size});
    Replay& chosen = replays_.try_emplace(size, *this, size).first->second;
    chosen.input.upload(input);
    chosen.graph.run();
    return 1.0F * chosen.means.row_range(0, 1);  // a copy, which the next text leaves alone
  }

  Bf16Tensor words_;
  Layers<Bf16Tensor> layers_;
  std::map<Index, Replay> replays_;
};

Bert::Bert(const std::filesystem::path& weights, const BertConfig& config, Placement placement) {
  Reader read(weights, config, placement);
  const Stream stream = placement.stream;
  if (!stream.is_cpu() && placement.precision == Precision::kBf16 && stream.backend().has_bf16()) {
    in_bf16_ = std::make_shared<InBf16>(read);
  } else {
    in_fp32_ = std::make_shared<InFp32>(weights, read);
  }
  // The fp32 values that were packed or rounded.
  stream.backend().pool()->trim();
  cpu_backend().pool()->trim();
}

Tensor Bert::embed(const PackedTokens& tokens) const {
  return in_bf16_ ? in_bf16_->embed(tokens) : in_fp32_->embed(tokens);
}

}  // namespace weir
