// A BERT with random weights, from texts to their embeddings on the host.

#include <cmath>
#include <numeric>

#include "bench/problem.h"
#include "models/bert/text_encoder.h"
#include "tests/harness/tiny_bert.h"
#include "tests/ops/bert_reference.h"

namespace weir::bench {
namespace {

using test::Array;
using Tokens = std::vector<Index>;

constexpr Index kFirstToken = 0;  // [CLS]
constexpr Index kLastToken = 2;   // [SEP]

/// The forward pass of one text in float64.
class PlainBert {
 public:
  explicit PlainBert(const test::TinyBert& bert) : bert_(bert), weights_(bert.weights()) {}

  std::vector<double> embed(const Tokens& tokens) const {
    const Index length = std::ssize(tokens);
    const Index width = bert_.width;
    const auto row = [&](const char* table, Index number, Index column) -> double {
      return weights_.at(join("embeddings.", table, "_embeddings.weight")).values[number * width + column];
    };
    Array x = norm("embeddings.", test::tabulate({length, width}, [&](Index at) {
                     return row("word", tokens[at / width], at % width) +
                            row("position", at / width, at % width) + row("token_type", 0, at % width);
                   }));
    for (Index layer = 0; layer < bert_.layers; ++layer) x = encode(join("encoder.layer.", layer, "."), x);
    const auto mean = [&](Index column) {
      return test::sum_over(length, [&](Index token) { return x(token, column); }) /
             static_cast<double>(length);
    };
    return test::tabulate({width}, mean).values;
  }

 private:
  Array encode(const std::string& at, const Array& x) const {
    const Index width = bert_.width;
    const std::array parts{linear(at + "attention.self.query", x), linear(at + "attention.self.key", x),
                           linear(at + "attention.self.value", x)};
    const Array qkv = test::tabulate(
        {x.rows(), 3 * width}, [&](Index i) { return parts.at(i / width % 3)(i / width / 3, i % width); });
    const Array attended = add_and_norm(
        at + "attention.output.", test::reference::packed_attention(qkv, {0, x.rows()}, bert_.heads), x);
    Array inner = linear(at + "intermediate.dense", attended);
    for (double& value : inner.values) value = test::reference::gelu(value);
    return add_and_norm(at + "output.", inner, attended);
  }

  Array add_and_norm(const std::string& at, const Array& x, const Array& residual) const {
    Array sum = linear(at + "dense", x);
    for (Index i = 0; i < sum.shape.count(); ++i) sum[i] += residual[i];
    return norm(at, sum);
  }

  Array linear(const std::string& name, const Array& x) const {
    const std::vector<float>& weight = weights_.at(name + ".weight").values;
    const std::vector<float>& bias = weights_.at(name + ".bias").values;
    const Index in = x.shape[1];
    Array out({x.rows(), std::ssize(bias)});
    parallel_for(std::ssize(bias), 1, [&](Index column, Index) {
      const float* terms = &weight[column * in];
      for (Index row = 0; row < x.rows(); ++row)
        out(row, column) =
            std::transform_reduce(terms, terms + in, &x.values[row * in], double{bias[column]});
    });
    return out;
  }

  Array norm(const std::string& at, const Array& x) const {
    const auto part = [&](const char* name) {
      const std::vector<float>& values = weights_.at(join(at, "LayerNorm.", name)).values;
      return test::tabulate({bert_.width}, [&](Index i) { return values[i]; });
    };
    return test::reference::layer_norm(x, part("weight"), part("bias"), 1e-12);
  }

  test::TinyBert bert_;
  test::TinyBert::Weights weights_;
};

/// Letters between the two special tokens. The last text has the usual length, and the others' lengths are
/// log-normal around it.
std::vector<Tokens> random_texts(Index count, Index usual, Index most) {
  const std::vector<std::string> vocabulary = test::TinyBert::vocabulary();
  const Index first_letter = std::ranges::find(vocabulary, "a") - vocabulary.begin();
  std::vector<Tokens> texts(count, {kFirstToken});
  for (Index text = 0; text < count; ++text) {
    const RandomKey key = RandomKey(0).fork(text);
    const double normal =
        text == count - 1 ? 0 : test::sum_over(12, [&](Index i) { return key.uniform(i); }) - 6;
    const Index length =
        std::clamp<Index>(std::lround(static_cast<double>(usual) * std::exp(0.7 * normal)), 3, most);
    for (Index i = 2; i < length; ++i) texts[text].push_back(first_letter + key.below(26, i));
    texts[text].push_back(kLastToken);
  }
  return texts;
}

Problem encoding(const Work& work) {
  const auto [count, usual, layers, width] = work.unpack<4>();
  require(width % 64 == 0, "heads of 64 do not divide a width of ", width);
  const test::TinyBert bert{
      .width = width, .layers = layers, .heads = width / 64, .inner_width = 4 * width, .positions = 512};
  const std::filesystem::path folder = work.options.folder / join("bert-", layers, "x", width);
  if (!std::filesystem::exists(folder / "model.safetensors")) bert.write(folder);

  const std::vector<std::string> vocabulary = test::TinyBert::vocabulary();
  const std::vector<Tokens> texts = random_texts(count, usual, bert.positions);
  std::vector<std::string> lines;
  std::vector<Index> ids;
  std::vector<Index> lengths;
  // Each weight is read once, in bf16 at best.
  Cost cost{.bytes = 2 * layers * 12 * width * width};
  for (const Tokens& text : texts) {
    const Index length = std::ssize(text);
    lines.emplace_back();
    for (Index i = 1; i < length - 1; ++i) lines.back() += vocabulary[text[i]] + " ";
    ids.insert(ids.end(), text.begin(), text.end());
    lengths.push_back(length);
    cost.operations += 2 * layers * length * width * (12 * width + 2 * length);
  }
  return {
      .constants = {{"ids", as_floats(ids)}, {"lengths", as_floats(lengths)}},
      .cost = cost,
      .replayable = false,
      .place =
          [=](const Module&, Placement placement) {
            return [=, encoder = std::make_shared<TextEncoder>(folder, placement)](const Tensors&) {
              return std::vector{
                  Tensor::from(Stream(), {std::ssize(lines), bert.width}, encoder->embed(lines))};
            };
          },
      .plain = [=](const Arrays&, Index text) { return std::vector(1, PlainBert(bert).embed(texts[text])); },
      .parts = count,
      .checked_parts = 1};
}

}  // namespace

std::vector<Kind> bert_kinds() {
  return {{.prefix = "bert/texts/",
           .sizes = "TEXTSxTOKENSxLAYERSxWIDTH",
           .usual = {{1, 32, 12, 768}, {64, 24, 12, 768}},
           .tiny = {3, 6, 1, 64},
           .problem = encoding}};
}

}  // namespace weir::bench
