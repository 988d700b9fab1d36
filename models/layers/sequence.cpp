#include "models/layers/sequence.h"

#include <cmath>

namespace weir {
namespace {

const Parameter& projection(const Module& module, std::string_view name,
                            const CrossAttention::Options& options) {
  const Index inner = options.heads * options.head_width;
  return module.parameter(name, {inner, options.step_width}, xavier_uniform(options.step_width, inner));
}

}  // namespace

BiLstm::BiLstm(const Module& module, const Options& options) {
  const Index gates = 4 * options.hidden;
  for (Index i = 0; i < options.layers; ++i) {
    const Module layer = module / to_text(i);
    const Index in = i == 0 ? options.in : 2 * options.hidden;
    layers_.push_back(
        {Dropout(layer, i == 0 ? 0 : options.dropout),
         layer.parameter("weight_ih", {2 * gates, in}, xavier_uniform(in, gates)),
         layer.parameter("weight_hh", {2 * gates, options.hidden}, xavier_uniform(options.hidden, gates)),
         layer.parameter("bias", {2 * gates}, constant(0))});
  }
}

Tensor BiLstm::operator()(Tensor x, const Tensor& lengths) const {
  for (const Layer& layer : layers_)
    x = bilstm(layer.dropout(x), {layer.input, layer.recurrent, layer.bias}, lengths);
  return x;
}

TemporalAttention::TemporalAttention(const Module& module, Index in, Index hidden)
    : project_(module / "project", in, hidden),
      query_(module.parameter("query", {1, hidden}, xavier_uniform(hidden, 1))) {}

Tensor TemporalAttention::operator()(const Tensor& steps, const Tensor& lengths) const {
  const Tensor keys = tanh(project_(steps));
  return attention(expand(query_, keys.shape().with(1, 1)), keys, steps, 1, lengths);
}

CrossAttention::CrossAttention(const Module& module, const Options& options)
    : options_(options),
      query_(module / "query", options.query_width, options.heads * options.head_width),
      key_(projection(module, "key", options)),
      value_(projection(module, "value", options)),
      output_(module / "output", options.heads * options.head_width, options.query_width) {}

// With one query, no step needs projecting: q . (K s) is (q K) . s, and the mean of V s is V times the mean
// of s.
Tensor CrossAttention::operator()(const Tensor& query, const Tensor& steps, const Tensor& lengths) const {
  const Shape by_head{options_.heads, options_.head_width, options_.step_width};
  const Tensor folded = grouped_linear(query_(query), Weight(key_).view(by_head), true);
  const Tensor pooled = attention(folded.view(steps.shape().with(1, options_.heads)), steps, steps,
                                  1 / std::sqrt(static_cast<float>(options_.head_width)), lengths);
  return output_(grouped_linear(pooled.view(folded.shape()), Weight(value_).view(by_head)));
}

}  // namespace weir
