#pragma once

#include "engine/tensor.h"

namespace weir {

// Each removes the dimension, or all of them. Reducing nothing gives zeros.
Tensor sum(const Tensor& x, int dim);
Tensor sum(const Tensor& x);
Tensor mean(const Tensor& x, int dim);
Tensor mean(const Tensor& x);

/// Equal maxima share the gradient.
Tensor amax(const Tensor& x, int dim);

}  // namespace weir
