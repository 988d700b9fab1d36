#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// Each row's loss -weight[y] (1 - p)^gamma log(p), where p is the softmax's value for the row's class y.
/// It is finite for any finite logits. A row whose label is no class, such as `kNone`, gives zeros.
struct FocalLoss {
  Matrix<const float> logits;       ///< [rows, classes]
  Span<const Index> labels;         ///< [rows]
  Span<const float> class_weights;  ///< [classes], optional
  float gamma;
  Span<float> losses;    ///< [rows]
  Span<float> labelled;  ///< [rows]: 1 or 0
  Matrix<float> slopes;  ///< [rows, classes]: the gradient of each row's loss

  void check() const {
    require(gamma >= 0, "the focal loss needs a gamma of at least 0, not ", gamma);
    require(labels.size == logits.rows && (!class_weights || class_weights.size == logits.columns),
            "the labels ", labels, " and class weights ", class_weights, " do not fit the logits ", logits);
    require(losses.size == logits.rows && labelled.size == logits.rows && same_shape(slopes, logits),
            "the loss of ", logits, " does not fit ", losses, ", ", labelled, " and ", slopes);
  }
  Tasks work() const { return {logits.rows, 64 + 4 * logits.columns}; }
};

}  // namespace weir::kernels
