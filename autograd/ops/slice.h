#pragma once

#include <vector>

#include "engine/tensor.h"

namespace weir {

/// A view of x in another shape, or a copy if x is strided.
Tensor reshape(const Tensor& x, const Shape& shape);

/// `count` entries along `dim`, from `first` on. Along the last dimension it is a view.
Tensor slice(const Tensor& x, int dim, Index first, Index count);

Tensor concat(const std::vector<Tensor>& parts, int dim = -1);

}  // namespace weir
