#include "autograd/ops/bert.h"

#include <algorithm>

#include "autograd/tape.h"
#include "kernels/bert/bert.h"
#include "kernels/matmul/linear.h"

namespace weir {
namespace {

template <class Values>
using ElementOf = std::conditional_t<std::is_same_v<Values, Tensor>, float, kernels::Bf16>;

void require_frozen(std::string_view op, Stream stream, const Tensor& input) {
  require(!input || input.stream() == stream, op, " cannot mix ", input.shape(), " on ",
          input.stream().device(), " with values on ", stream.device());
  require(!is_recorded({input}), op, " has no gradient, but a tape follows one of its inputs");
}

// No tape follows one, and it is always on the GPU.
void require_frozen(std::string_view, Stream, const Bf16Tensor&) {}

/// Runs the kernel where `first` lives.
template <class Kernel, class Values>
void run_frozen(std::string_view op, const Kernel& kernel, const Values& first, const auto&... other_inputs) {
  require_frozen(op, first.stream(), first);
  (require_frozen(op, first.stream(), other_inputs), ...);
  if constexpr (std::is_same_v<Values, Tensor>) {
    run(first.stream(), kernel);
  } else {
    run_on_gpu(first.stream(), kernel);
  }
}

void require_tokens(Index rows, const Sequences& sequences) {
  require(rows == sequences.tokens, "expected ", sequences.tokens, " tokens, not ", rows);
}

}  // namespace

Bf16Tensor::Bf16Tensor(const Tensor& values)
    : Bf16Tensor(values.stream(), {values.rows(), values.columns()}) {
  run_frozen("rounding to bf16", kernels::RoundToBf16{values.matrix(), matrix()}, *this, values);
}

FrozenWeight::FrozenWeight(const Tensor& values, Precision precision)
    : stream_(values.stream()), out_(values.rows()), in_(values.columns()), precision_(precision) {
  if (!stream_.is_cpu()) {
    on_gpu_ = values;
    return;
  }
  run(stream_, kernels::Matmul{.a = {values.new_zeros({1, in_}).matrices()},
                               .b = {{values.matrix()}, true},
                               .out = values.new_empty({1, out_}).matrices(),
                               .precision = precision,
                               .packed_b = &on_cpu_});
  on_cpu_.forget_sources();
}

Tensor FrozenWeight::apply(const Tensor& x, const Tensor& bias) const {
  Tensor out = Tensor::empty(stream_, x.shape().with(-1, out_));
  run_frozen("frozen_linear",
             kernels::Matmul{.a = {{x.matrix()}},
                             .b = {{on_gpu_ ? on_gpu_.matrix() : Matrix<float>{nullptr, out_, in_}}, true},
                             .out = {out.matrix()},
                             .bias = bias.span(),
                             .precision = precision_,
                             .packed_b = &on_cpu_},
             out, x, bias);
  return out;
}

Bf16Tensor frozen_linear(const Bf16Tensor& x, const Bf16Tensor& weight, const Bf16Tensor& bias) {
  Bf16Tensor out = x.new_empty({x.matrix().rows, weight.matrix().rows});
  run_on_gpu(x.stream(),
             kernels::Bf16Linear{
                 x.matrix(), weight.matrix(), {bias.matrix().data, bias.matrix().columns}, out.matrix()});
  return out;
}

template <class Values>
Values bias_gelu(const Values& x, const Tensor& bias) {
  Values out = x.new_empty({x.matrix().rows, x.matrix().columns});
  run_frozen("bias_gelu", kernels::BiasGelu<ElementOf<Values>>{x.matrix(), bias.span(), out.matrix()}, x,
             bias);
  return out;
}

template <class Values>
Values add_layer_norm(const Values& x, const Tensor& bias, const Values& other, const Norm& norm,
                      const Picks& picks) {
  Values out = x.new_empty({picks.of_x ? picks.of_x.count() : x.matrix().rows, x.matrix().columns});
  const kernels::AddLayerNorm<ElementOf<Values>> kernel{
      .x = {x.matrix(), picks.of_x.span<Index>()},
      .bias = bias.span(),
      .other = {other.matrix(), picks.of_other.span<Index>()},
      .scale = norm.weight.span(),
      .shift = norm.bias.span(),
      .epsilon = norm.epsilon,
      .out = out.matrix()};
  run_frozen("add_layer_norm", kernel, x, bias, other, norm.weight, norm.bias, picks.of_x, picks.of_other);
  return out;
}

Sequences Sequences::from_offsets(Stream stream, std::span<const Index> offsets) {
  require(!offsets.empty() && offsets.front() == 0 && std::ranges::is_sorted(offsets),
          "offsets must ascend from 0");
  Index longest = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) longest = std::max(longest, offsets[i] - offsets[i - 1]);
  return {Tensor::from(stream, offsets), offsets.back(), longest};
}

template <class Values>
Values packed_attention(const Values& qkv, const Sequences& sequences, Index heads, Precision precision) {
  require_tokens(qkv.matrix().rows, sequences);
  Values out = qkv.new_empty({sequences.tokens, qkv.matrix().columns / 3});
  const kernels::PackedAttention<ElementOf<Values>> kernel{
      qkv.matrix(), sequences.offsets.span<Index>(), sequences.longest, heads, out.matrix(), precision};
  run_frozen("packed_attention", kernel, qkv, sequences.offsets);
  return out;
}

Tensor sequence_means(const Bf16Tensor& x, const Sequences& sequences) {
  require_tokens(x.matrix().rows, sequences);
  Tensor out = Tensor::empty(x.stream(), {sequences.offsets.count() - 1, x.matrix().columns});
  run_frozen("sequence_means",
             kernels::SequenceMeans{x.matrix(), sequences.offsets.span<Index>(), out.matrix()}, x,
             sequences.offsets);
  return out;
}

template Tensor bias_gelu(const Tensor&, const Tensor&);
template Bf16Tensor bias_gelu(const Bf16Tensor&, const Tensor&);
template Tensor add_layer_norm(const Tensor&, const Tensor&, const Tensor&, const Norm&, const Picks&);
template Bf16Tensor add_layer_norm(const Bf16Tensor&, const Tensor&, const Bf16Tensor&, const Norm&,
                                   const Picks&);
template Tensor packed_attention(const Tensor&, const Sequences&, Index, Precision);
template Bf16Tensor packed_attention(const Bf16Tensor&, const Sequences&, Index, Precision);

}  // namespace weir
