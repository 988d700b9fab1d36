#pragma once

#include <span>

#include "engine/tensor.h"

namespace weir {

/// Which columns of a wide code each feature owns. `kernels/stem/stem.h` describes the code.
struct CodeLayout {
  /// `feature_offsets` is [features + 1], strictly ascending from 0. The first `number_features` are numbers.
  CodeLayout(Stream stream, std::span<const Index> feature_offsets, Index number_features);

  Tensor offsets;
  Index numbers;
  Index columns = 0;
  Index widest = 0;
};

/// The code of these positions, as [rows, its columns]. Positions have no gradient, so a tensor that a tape
/// follows is taken to be the code already. That lets any model's alerts be explained, with no help from the
/// model.
Tensor build_code(const Tensor& positions, const CodeLayout& layout);

/// code weight + bias, without building the code. For a gradient by feature, pass a watched code instead.
///
/// positions  [..., features]
/// weight     [the code's columns, width]
/// bias       [width]
Tensor stem(const Tensor& positions, const CodeLayout& layout, const Tensor& weight, const Tensor& bias);

}  // namespace weir
