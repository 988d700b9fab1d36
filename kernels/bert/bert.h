#pragma once

#include "kernels/kernel.h"

// The fused steps of a transformer encoder's forward pass. Sequences are *packed*: their tokens are the rows
// of one matrix, one sequence after another, with no padding.

namespace weir::kernels {

/// out = gelu(x + bias), in the exact form that uses erf.
struct BiasGelu {
  Matrix<const float> x;   ///< [rows, width]
  Span<const float> bias;  ///< [width]
  Matrix<float> out;       ///< [rows, width], which may be x

  void check() const {
    require(bias.size == x.columns && same_shape(x, out), "GELU of ", x, " and the bias ", bias,
            " does not fit ", out);
  }
  Grid work() const { return {x.rows, x.columns, 4}; }
};

/// out[r] = layer norm of (x[r] + bias + other[r]), or with `other[picks[r]]`. The first is a residual
/// connection, and the second adds each token's position to its word.
struct AddLayerNorm {
  Matrix<const float> x;      ///< [rows, width]
  Span<const float> bias;     ///< [width]
  Matrix<const float> other;  ///< [rows, width], or a table of any length if there are picks
  Span<const Index> picks;    ///< [rows], optional: each is a row of `other`
  Span<const float> scale;    ///< [width]: the norm's weight
  Span<const float> shift;    ///< [width]: the norm's bias
  float epsilon;
  Matrix<float> out;  ///< [rows, width]

  void check() const {
    require(
        other.columns == x.columns && (picks ? picks.size : other.rows) == x.rows && bias.size == x.columns,
        "cannot add ", x, ", the bias ", bias, " and ", other, " with the picks ", picks);
    require(scale.size == x.columns && shift.size == x.columns && same_shape(x, out), "layer norm of ", x,
            " with the weight ", scale, " and the bias ", shift, " does not fit ", out);
  }
  Tasks work() const { return {x.rows, 4 * x.columns}; }
};

/// softmax(q k' / sqrt(head width)) v, for each head, among the tokens of each sequence.
struct PackedAttention {
  Matrix<const float> qkv;    ///< [tokens, 3 * width]: queries, keys and values, each one head after another
  Span<const Index> offsets;  ///< [sequences + 1], ascending from 0 to tokens
  Index heads;
  Matrix<float> out;                       ///< [tokens, width]
  Precision precision = Precision::kFp32;  ///< the least that a device may use

  /// One head of one sequence. Each is [length, head width].
  struct Head {
    Matrix<const float> queries;
    Matrix<const float> keys;
    Matrix<const float> values;
    Matrix<float> out;
  };

  WEIR_ANYWHERE Index sequences() const { return offsets.size - 1; }
  WEIR_ANYWHERE Index head_width() const { return out.columns / heads; }
  WEIR_ANYWHERE Head head(Index sequence, Index number) const {
    const auto part = [&](auto all, Index block) {
      return all.row_range(offsets[sequence], offsets[sequence + 1] - offsets[sequence])
          .column_range(block * out.columns + number * head_width(), head_width());
    };
    return {part(qkv, 0), part(qkv, 1), part(qkv, 2), part(out, 0)};
  }

  void check() const {
    require(offsets.size > 0 && qkv.rows == out.rows && qkv.columns == 3 * out.columns, "attention on ", qkv,
            " with the offsets ", offsets, " does not fit ", out);
    require(heads > 0 && out.columns > 0 && out.columns % heads == 0, out, " does not divide into ", heads,
            " heads");
  }
};

}  // namespace weir::kernels
