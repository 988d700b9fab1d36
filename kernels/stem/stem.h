#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// A wide code that need not be built. Feature f owns its columns `offsets[f]` to `offsets[f + 1]`, and a row
/// gives only a *position* p for it. A number's column j is max(0, 1 - |p - (j + 1)|), so p is shared between
/// the knots on either side of it, and the first knot is all zeros. A category's column j is 1 where j = p.
///
/// So a linear layer reads at most two rows of its weight per feature.
struct Code {
  Matrix<const float> positions;  ///< [rows, features]
  Span<const Index> offsets;      ///< [features + 1], strictly ascending from 0
  Index numbers;                  ///< how many features are numbers; they come first
  Index widest;                   ///< the most columns that a feature has

  /// One feature of one row: `share` in `column`, and if it `splits`, the rest of 1 in the column before.
  struct Point {
    Index column;
    float share;
    bool splits;
  };

  WEIR_ANYWHERE Index features() const { return positions.columns; }
  WEIR_ANYWHERE Index width(Index feature) const { return offsets[feature + 1] - offsets[feature]; }

  /// A position outside the feature's range is clamped, and NaN counts as 0.
  WEIR_ANYWHERE Point locate(Index row, Index feature) const {
    const auto last = static_cast<float>(width(feature) - 1);
    const float given = positions(row, feature);
    const float position = given > 0 ? given : 0;
    const auto below = static_cast<Index>(position < last ? position : last);
    const float fraction = position - static_cast<float>(below);
    const bool is_number = feature < numbers;  // a branch would keep a GPU's loads of several rows apart
    return {offsets[feature] + below, is_number && fraction < 1 ? fraction : 1, is_number && below > 0};
  }

  void check() const {
    require(offsets.size == features() + 1 && numbers <= features(), "the positions ", positions,
            " do not fit the offsets ", offsets, " with ", numbers, " numbers");
  }
};

/// The code itself, for a model that does more with it than one linear layer.
struct BuildCode {
  Code code;
  Matrix<float> out;  ///< [rows, the code's columns]

  void check() const {
    code.check();
    require(out.rows == code.positions.rows, "the code of ", code.positions, " does not fit ", out);
  }
  Tasks work() const { return {out.rows, out.columns + 8 * code.features()}; }
};

/// out = code weight + bias
struct Stem {
  Code code;
  Matrix<const float> weight;  ///< [the code's columns, width]
  Span<const float> bias;      ///< [width]
  Matrix<float> out;           ///< [rows, width]

  void check() const {
    code.check();
    require(out.rows == code.positions.rows && out.columns == weight.columns && bias.size == out.columns,
            "the stem of ", code.positions, " with the weight ", weight, " and the bias ", bias,
            " does not fit ", out);
  }
};

/// grad_weight += code' grad_out
struct StemBackward {
  Code code;
  Matrix<const float> grad_out;
  Matrix<float> grad_weight;

  void check() const {
    code.check();
    require(grad_out.rows == code.positions.rows && grad_out.columns == grad_weight.columns, "the gradients ",
            grad_out, " and ", grad_weight, " do not fit the positions ", code.positions);
  }
};

}  // namespace weir::kernels
