#pragma once

#include "engine/tensor.h"

namespace weir {

/// Over the last dimension. Like a softmax it gives probabilities, but the small ones are exactly 0.
Tensor sparsemax(const Tensor& x);

}  // namespace weir
