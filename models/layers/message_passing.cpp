#include "models/layers/message_passing.h"

namespace weir {

Tensor GcnConv::message(const Tensor& x, const GraphSizes& sizes) const {
  return x * rsqrt(sizes.degrees + 1);
}

Tensor GcnConv::update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const {
  return linear_({(sums + message(x, sizes)) * rsqrt(sizes.degrees + 1)}, Activation::kRelu);
}

Tensor GcnConv::operator()(const Tensor& x, const GraphBatch& batch) const {
  return linear_({aggregate(x, batch.graph, batch.weights)}, Activation::kRelu);
}

Tensor GinConv::update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const {
  return relu(mlp_(x * (epsilon_.value + 1) + sums / sizes.nodes));
}

Tensor MeanSageConv::update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const {
  return sage_.update(x, sums / clamp_min(sizes.degrees, 1));
}

Tensor MeanSageConv::operator()(const Tensor& x, const GraphBatch& batch) const {
  return sage_.update(x, aggregate(x, batch.graph, Reduce::kMean));
}

SampledGatConv::SampledGatConv(const Module& module, Index in, Index out, Index heads)
    : weight_(
          module.parameter("weight", {round_up(out, heads), in}, xavier_uniform(in, round_up(out, heads)))),
      attention_(module.parameter("attention", {heads, 2, ceil_div(out, heads)},
                                  xavier_uniform(heads, ceil_div(out, heads)))),
      bias_(module.parameter("bias", {round_up(out, heads)}, constant(0))) {}

Tensor SampledGatConv::update(const Tensor& own, const Tensor& drawn) const {
  const Index nodes = own.rows();
  const Index heads = attention_.shape[0];
  const Index head_width = attention_.shape[2];
  const Index edges = drawn.rows() / nodes + 1;  // of one node
  const Tensor values = concat({own.view({nodes, 1, width()}), drawn.view({nodes, edges - 1, width()})}, 1);
  const auto scores_of = [&](const Tensor& x, Index end) {
    return grouped_linear(x, reshape(slice(attention_, 1, end, 1), {heads, 1, head_width}));
  };
  const Tensor sums = scores_of(own, 0).view({nodes, 1, heads}) + scores_of(values, 1);
  const Tensor scores = 0.2F * sums + 0.8F * relu(sums);  // LeakyReLU
  const Tensor largest = [&] {
    const NoGrad pause;  // it cancels in the softmax
    return amax(scores, 1).view({nodes, 1, heads});
  }();
  const Tensor powers = exp(scores - largest);
  const Tensor weights = powers / sum(powers, 1).view({nodes, 1, heads});
  const Tensor mixed =
      sum(values.view({nodes, edges, heads, head_width}) * weights.view({nodes, edges, heads, 1}), 1);
  return elu(mixed.view({nodes, width()}) + bias_);
}

}  // namespace weir
