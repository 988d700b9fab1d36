#pragma once

#include "engine/tensor.h"

namespace weir {

/// The mean of -class_weights[y] (1 - p_y)^gamma log(p_y) over the labelled rows. Gamma 0 is the
/// cross-entropy.
///
/// logits         [..., classes]
/// labels         an index per row, `kNone` for padding
/// class_weights  [classes], optional
Tensor focal_loss(const Tensor& logits, const Tensor& labels, float gamma, const Tensor& class_weights = {});

}  // namespace weir
