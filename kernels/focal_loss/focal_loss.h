#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// The mean of -weight[y] (1 - p)^gamma log(p), where p is the softmax's value for a row's class y. It is
/// finite for any finite logits. A row whose label is no class, such as `kNone`, does not count.
struct FocalLoss {
  Matrix<const float> logits;       ///< [rows, classes]
  Span<const Index> labels;         ///< [rows]
  Span<const float> class_weights;  ///< [classes], optional
  float gamma;
  Span<float> loss;      ///< [1]: 0 if no row counts
  Span<float> share;     ///< [1]: of each row that counts
  Matrix<float> slopes;  ///< [rows, classes]: the gradient of each row's own loss

  WEIR_ANYWHERE bool counts(Index row) const { return labels[row] >= 0 && labels[row] < logits.columns; }

  void check() const {
    require(gamma >= 0, "the focal loss needs a gamma of at least 0, not ", gamma);
    require(labels.size == logits.rows && (!class_weights || class_weights.size == logits.columns),
            "the labels ", labels, " and class weights ", class_weights, " do not fit the logits ", logits);
    require(loss.size == 1 && share.size == 1 && same_shape(slopes, logits), "the loss of ", logits,
            " does not fit ", loss, ", ", share, " and ", slopes);
  }
};

struct FocalLossBackward {
  Matrix<const float> slopes;
  Span<const float> share;
  Span<const float> grad_loss;  ///< [1]
  Matrix<float> grad_logits;
  Write write = Write::kAdd;

  void check() const {
    require(same_shape(grad_logits, slopes) && grad_loss.size == 1, "the gradients ", grad_loss, " and ",
            grad_logits, " do not fit ", slopes);
  }
  Grid work() const { return {slopes.rows, slopes.columns}; }
};

/// What turns a cross-entropy into InfoNCE, from how many rows n each class has.
struct CountClasses {
  Span<const Index> labels;
  Span<float> log_counts;  ///< [classes]: log(n), which is minus infinity for an absent class
  Span<float> mean;        ///< [1]: of log(n) over the rows that have a class, or 0

  void check() const { require(mean.size == 1, "a mean is one number, not ", mean); }
  CrewTasks work() const { return {{1, labels.size * log_counts.size}}; }
};

}  // namespace weir::kernels
