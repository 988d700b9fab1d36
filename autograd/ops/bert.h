#pragma once

#include <span>

#include "engine/tensor.h"
#include "kernels/matmul/matmul.h"

// The fused ops of a frozen transformer encoder. They have no gradient, and fail if a tape follows an input.
// Their `Values` are a `Tensor`, or on a GPU also a `Bf16Tensor`.

namespace weir {

/// A matrix in bf16, on a GPU. Copies share the memory, and a default one is absent.
class Bf16Tensor {
 public:
  Bf16Tensor() = default;

  /// Rounds to the nearest.
  explicit Bf16Tensor(const Tensor& values);

  Bf16Tensor new_empty(const Shape& shape) const { return {stream_, shape}; }
  Stream stream() const { return stream_; }
  Matrix<kernels::Bf16> matrix() const { return values_.matrix(); }

 private:
  Bf16Tensor(Stream stream, const Shape& shape) : stream_(stream), values_(stream, 1, shape[0], shape[1]) {}

  Stream stream_;
  kernels::Bf16Matrices values_;
};

/// A weight of [out, in] that never changes. The CPU keeps only its packed copy, which halves a model's
/// memory or better.
class FrozenWeight {
 public:
  FrozenWeight(const Tensor& values, Precision precision);

  /// x weight' + bias, with an optional bias.
  Tensor apply(const Tensor& x, const Tensor& bias) const;

 private:
  Stream stream_;
  Index out_;
  Index in_;
  Precision precision_;
  Tensor on_gpu_;
  mutable kernels::PackedWeight on_cpu_;
};

inline Tensor frozen_linear(const Tensor& x, const FrozenWeight& weight, const Tensor& bias = {}) {
  return weight.apply(x, bias);
}
Bf16Tensor frozen_linear(const Bf16Tensor& x, const Bf16Tensor& weight, const Bf16Tensor& bias = {});

/// gelu(x + bias), in the exact form that uses erf.
template <class Values>
Values bias_gelu(const Values& x, const Tensor& bias);

/// A layer norm's parameters.
struct Norm {
  Tensor weight;
  Tensor bias;
  float epsilon;
};

/// For each row of a result, the row of a table that it takes, which must exist. Each is optional.
struct Picks {
  Tensor of_x;
  Tensor of_other;
};

/// The layer norm of x + bias + other.
template <class Values>
Values add_layer_norm(const Values& x, const Tensor& bias, const Values& other, const Norm& norm,
                      const Picks& picks = {});

/// Runs of consecutive rows.
struct Sequences {
  Tensor offsets;  ///< [count + 1], ascending from 0 to `tokens`
  Index tokens;
  Index longest;  ///< none has more tokens

  static Sequences from_offsets(Stream stream, std::span<const Index> offsets);
};

/// Multi-head self-attention within each sequence. It gives [tokens, width].
///
/// qkv  [tokens, 3 * width]: queries, keys and values
template <class Values>
Values packed_attention(const Values& qkv, const Sequences& sequences, Index heads,
                        Precision precision = Precision::kFp32);

/// [count, width]. An empty sequence gives zeros.
Tensor sequence_means(const Bf16Tensor& x, const Sequences& sequences);

}  // namespace weir
