#pragma once

#include "kernels/bf16.h"
#include "kernels/kernel.h"

// The fused steps of a transformer encoder's forward pass. Sequences are *packed*: their tokens are the rows
// of one matrix, one sequence after another, with no padding.
//
// `T` is the type of the activations: float, or on a GPU also `Bf16`, laid out as `Bf16Matrices` does it.
// Parameters and arithmetic are fp32.

namespace weir::kernels {

/// out = gelu(x + bias), in the exact form that uses erf.
template <class T>
struct BiasGelu {
  Matrix<const T> x;       ///< [rows, width]
  Span<const float> bias;  ///< [width]
  Matrix<T> out;           ///< [rows, width], which may be x

  void check() const {
    require(bias.size == x.columns && same_shape(x, out), "GELU of ", x, " and the bias ", bias,
            " does not fit ", out);
  }
  Grid work() const { return {x.rows, x.columns, 4}; }
};

/// A matrix's own rows, or those that `picks` names.
template <class T>
struct PickedRows {
  Matrix<const T> table;
  Span<const Index> picks;  ///< optional

  Index rows() const { return picks ? picks.size : table.rows; }
  WEIR_ANYWHERE const T* row(Index r) const { return table.row(picks ? picks[r] : r); }
};

/// out[r] = layer norm of (x[r] + bias + other[r]). That is a residual connection, or with picks, each
/// token's word and position.
template <class T>
struct AddLayerNorm {
  PickedRows<T> x;          ///< [rows, width]
  Span<const float> bias;   ///< [width]
  PickedRows<T> other;      ///< [rows, width]
  Span<const float> scale;  ///< [width]: the norm's weight
  Span<const float> shift;  ///< [width]: the norm's bias
  float epsilon;
  Matrix<T> out;  ///< [rows, width]

  void check() const {
    for (const PickedRows<T>& term : {x, other}) {
      require(term.rows() == out.rows && term.table.columns == out.columns, term.table, " with the picks ",
              term.picks, " does not fit ", out);
    }
    require(bias.size == out.columns && scale.size == out.columns && shift.size == out.columns, "the bias ",
            bias, " and the norm's weight ", scale, " and bias ", shift, " do not fit ", out);
  }
  Tasks work() const { return {out.rows, 4 * out.columns}; }
};

/// softmax(q k' / sqrt(head width)) v, for each head, among the tokens of each sequence.
template <class T>
struct PackedAttention {
  Matrix<const T> qkv;        ///< [tokens, 3 * width]: queries, keys and values, each one head after another
  Span<const Index> offsets;  ///< [sequences + 1], ascending from 0 to tokens
  Index longest;              ///< no sequence has more tokens
  Index heads;
  Matrix<T> out;                           ///< [tokens, width]
  Precision precision = Precision::kFp32;  ///< the least that a device may use on floats

  /// One head of one sequence. Each is [length, head width].
  struct Head {
    Matrix<const T> queries;
    Matrix<const T> keys;
    Matrix<const T> values;
    Matrix<T> out;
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

/// out[s] = the mean of sequence s, or zeros if it is empty. Only a GPU has it.
struct SequenceMeans {
  Matrix<const Bf16> x;       ///< [tokens, width]
  Span<const Index> offsets;  ///< [sequences + 1], ascending from 0 to tokens
  Matrix<float> out;          ///< [sequences, width]

  void check() const {
    require(offsets.size == out.rows + 1 && x.columns == out.columns, "the means of ", x,
            " with the offsets ", offsets, " do not fit ", out);
  }
  Grid work() const { return {out.rows, out.columns}; }
};

}  // namespace weir::kernels
