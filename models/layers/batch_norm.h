#pragma once

#include "autograd/parameters.h"
#include "models/layers/padding.h"

namespace weir {

/// As PyTorch's `BatchNorm1d`, over the real rows alone. Outside training it uses its running statistics, so
/// that a row's result does not depend on the others.
class BatchNorm {
 public:
  BatchNorm(const Module& module, Index width)
      : model_(module.model()),
        weight_(module.parameter("weight", {width}, constant(1))),
        bias_(module.parameter("bias", {width}, constant(0))),
        running_mean_(module.parameter("running_mean", {width}, constant(0))),
        running_variance_(module.parameter("running_var", {width}, constant(1))) {}

  /// x is [rows, width].
  Tensor operator()(const Tensor& x, const RealRows& rows) const {
    if (!model_.training) return scale(x - running_mean_, running_variance_);
    const Tensor mean = rows.mean(x);
    const Tensor centered = x - mean;
    const Tensor variance = rows.mean(centered * centered);
    {
      const NoGrad pause;
      follow(running_mean_, mean);
      follow(running_variance_, variance * (rows.count / clamp_min(rows.count + -1.0F, 1)));
    }
    return scale(centered, variance);
  }

 private:
  static constexpr float kMomentum = 0.1F;
  static constexpr float kEpsilon = 1e-5F;

  static void follow(const Tensor& running, const Tensor& latest) {
    assign(running, running + kMomentum * (latest - running));
  }

  Tensor scale(const Tensor& centered, const Tensor& variance) const {
    return centered * (rsqrt(variance + kEpsilon) * weight_) + bias_;
  }

  const Parameters& model_;
  const Parameter& weight_;
  const Parameter& bias_;
  const Parameter& running_mean_;  // no gradient reaches these two; as parameters they are saved and restored
  const Parameter& running_variance_;
};

}  // namespace weir
