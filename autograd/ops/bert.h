#pragma once

#include "autograd/graph.h"

// The fused ops of a frozen transformer encoder. They have no gradient, and fail if a tape follows an input.

namespace weir {

/// gelu(x + bias), in the exact form that uses erf.
Tensor bias_gelu(const Tensor& x, const Tensor& bias);

/// A layer norm's parameters.
struct Norm {
  Tensor weight;
  Tensor bias;
  float epsilon;
};

/// The layer norm of x + bias + other. With `picks`, row r takes row `picks[r]` of `other`, which must exist.
Tensor add_layer_norm(const Tensor& x, const Tensor& bias, const Tensor& other, const Norm& norm,
                      const Tensor& picks = {});

/// Multi-head self-attention within each sequence. It gives [tokens, width].
///
/// qkv        [tokens, 3 * width]: queries, keys and values
/// sequences  runs of consecutive rows, from `Groups::from_offsets`
Tensor packed_attention(const Tensor& qkv, const Groups& sequences, Index heads,
                        Precision precision = Precision::kFp32);

}  // namespace weir
