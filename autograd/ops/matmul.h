#pragma once

#include "autograd/parameters.h"

namespace weir {

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  Precision precision = Precision::kFp32;
};

/// The product of the last two dimensions, for each entry of the leading ones, which must be equal.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// x weight' + bias.
///
/// x       [..., in]
/// weight  [out, in]
/// bias    [out], optional
Tensor linear(const Tensor& x, const Weight& weight, const Tensor& bias = {});

using kernels::Activation;

/// activation(linear(concat(parts))), with no pass over memory for either the joining or the activation.
Tensor linear(const std::vector<Tensor>& parts, const Weight& weight, const Tensor& bias,
              Activation activation);

/// A linear layer for each group of columns, such as a head. It gives [..., groups * out].
///
/// x       [..., groups * in]
/// weight  [groups, out, in], or [groups, in, out] if `transposed`
Tensor grouped_linear(const Tensor& x, const Weight& weight, bool transposed = false);

}  // namespace weir
