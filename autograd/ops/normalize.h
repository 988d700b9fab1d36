#pragma once

#include "engine/tensor.h"

namespace weir {

/// Over the last dimension. With `row_counts`, x is [items, rows, width] and each item's padding rows give
/// zeros.
Tensor softmax(const Tensor& x, const Tensor& row_counts = {});

/// Over the last dimension.
Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, float epsilon = 1e-5F);

/// Scales each row to length 1. A row of zeros stays as it is.
Tensor l2_normalize(const Tensor& x);

}  // namespace weir
