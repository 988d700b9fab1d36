#pragma once

#include <span>

#include "kernels/matmul/matmul.h"

// A linear layer as a whole, so that a GPU can share launches and rounded operands among its products.

namespace weir::kernels {

/// The bf16 copies that a GPU makes of a large layer's operands. Otherwise they stay absent.
struct RoundedOperands {
  Bf16Matrices x;  ///< the parts, joined
  Bf16Matrices weight;
  Bf16Matrices grad_out;  ///< before the activation
};

/// out = activation(concat(parts) weight' + bias)
struct Linear {
  std::span<const Matrix<const float>> parts;  ///< each [rows, its share of in]
  Matrix<const float> weight;                  ///< [width, in]
  Span<const float> bias;                      ///< [width], optional
  Matrix<float> out;                           ///< [rows, width]. Its backward reads it only after ReLU.
  Activation activation = Activation::kIdentity;
  Precision precision = Precision::kFp32;
  PackedWeight* packed_weight = nullptr;  ///< optional
  RoundedOperands* rounded;               ///< filled here, and kept for the backward

  void check() const {
    Index in = 0;
    for (const Matrix<const float>& part : parts) {
      require(part.rows == out.rows, "a linear layer cannot turn ", part, " into ", out);
      in += part.columns;
    }
    require(!parts.empty() && weight.columns == in && weight.rows == out.columns, "the weight ", weight,
            " does not turn ", in, " columns into ", out);
    require(!bias || bias.size == out.columns, "the bias ", bias, " does not fit ", out);
  }
};

/// Where a gradient goes. It is absent if nobody wants it.
struct Gradient {
  Matrix<float> values;
  Write write = Write::kAdd;
};

/// Two gradients may be the same memory. They are then written in the order of the fields.
struct LinearBackward {
  Linear forward;
  Matrix<float> grad_out;  ///< [rows, width]. After ReLU, it may be overwritten.
  std::span<const Gradient> grad_parts;
  Gradient grad_weight;
  Gradient grad_bias;  ///< [1, width]

  void check() const {
    const auto fits = [](const Gradient& gradient, Matrix<const float> value) {
      require(!gradient.values || same_shape(gradient.values, value), "the gradient ", gradient.values,
              " does not fit ", value);
    };
    require(grad_parts.size() == forward.parts.size(), "each part needs a gradient, if only an absent one");
    for (std::size_t i = 0; i < grad_parts.size(); ++i) fits(grad_parts[i], forward.parts[i]);
    fits({grad_out}, forward.out);
    fits(grad_weight, forward.weight);
    fits(grad_bias, {forward.bias.data, 1, forward.bias.size});
  }
};

/// out = x weight' + bias, all in bf16, with fp32 sums. Only a GPU has it.
struct Bf16Linear {
  Matrix<const Bf16> x;       ///< [rows, in]
  Matrix<const Bf16> weight;  ///< [width, in]
  Span<const Bf16> bias;      ///< [width], optional
  Matrix<Bf16> out;           ///< [rows, width]

  void check() const {
    require(x.columns == weight.columns && x.rows == out.rows && weight.rows == out.columns, "the weight ",
            weight, " does not turn ", x, " into ", out);
    require(!bias || bias.size == out.columns, "the bias ", bias, " does not fit ", out);
  }
};

/// The same work as a `Matmul` for each part and gradient: the CPU's way, and a GPU's for large fp32 layers.
void run_in_steps(Stream stream, const Linear& k);
void run_in_steps(Stream stream, const LinearBackward& k);

}  // namespace weir::kernels
