#include "autograd/ops/bert.h"

#include "autograd/tape.h"
#include "kernels/bert/bert.h"

namespace weir {
namespace {

void require_frozen(std::string_view op, const std::vector<Tensor>& inputs) {
  require(!is_recorded(inputs), op, " has no gradient, but a tape follows one of its inputs");
}

}  // namespace

Tensor bias_gelu(const Tensor& x, const Tensor& bias) {
  require_frozen("bias_gelu", {x, bias});
  Tensor out = x.new_empty(x.shape());
  run(stream_of(x, bias), kernels::BiasGelu{x.matrix(), bias.span(), out.matrix()});
  return out;
}

Tensor add_layer_norm(const Tensor& x, const Tensor& bias, const Tensor& other, const Norm& norm,
                      const Tensor& picks) {
  require_frozen("add_layer_norm", {x, bias, other, norm.weight, norm.bias});
  Tensor out = x.new_empty(x.shape());
  run(stream_of(x, bias, other, norm.weight, norm.bias, picks),
      kernels::AddLayerNorm{x.matrix(), bias.span(), other.matrix(), picks.span<Index>(), norm.weight.span(),
                            norm.bias.span(), norm.epsilon, out.matrix()});
  return out;
}

Tensor packed_attention(const Tensor& qkv, const Groups& sequences, Index heads, Precision precision) {
  require_frozen("packed_attention", {qkv});
  require(qkv.rows() == sequences.keys.count(), "expected ", sequences.keys.count(), " tokens, not ",
          qkv.shape());
  const Tensor& offsets = sequences.rows.offsets;
  Tensor out = qkv.new_empty({qkv.rows(), qkv.columns() / 3});
  run(stream_of(qkv, offsets),
      kernels::PackedAttention{qkv.matrix(), offsets.span<Index>(), heads, out.matrix(), precision});
  return out;
}

}  // namespace weir
