#pragma once

#include "autograd/ops.h"

namespace weir {

/// [items, steps, 1]: ones for the real steps, and zeros for padding. The softmax of one column is just that.
inline Tensor step_mask(const Tensor& lengths, Index steps) {
  return softmax(lengths.new_zeros({lengths.count(), steps, 1}), lengths);
}

/// Which rows of a batch are real, for what is computed across rows.
struct RealRows {
  /// `lengths` is [rows] of ones and zeros, as a batch has for windows of one flow.
  explicit RealRows(const Tensor& lengths)
      : mask(step_mask(lengths, 1).view({lengths.count(), 1})), count(clamp_min(sum(mask), 1)) {}

  /// [rows, width] to [width]
  Tensor mean(const Tensor& x) const { return sum(x * mask, 0) / count; }

  Tensor mask;   ///< [rows, 1]
  Tensor count;  ///< at least 1
};

}  // namespace weir
