#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/harness/array.h"

// What several float64 references share.

namespace weir::test::reference {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

inline std::vector<double> softmax(Index count, const auto& logit) {
  std::vector<double> weights(count);
  for (Index i = 0; i < count; ++i) weights[i] = std::exp(logit(i));
  const double total = sum_over(count, [&](Index i) { return weights[i]; });
  for (double& weight : weights) weight /= total;
  return weights;
}

enum class Way { kSum, kMean, kMax };

/// The sum, mean or largest of `count` terms, or 0 of none.
inline double reduce(Way way, Index count, const auto& term) {
  if (count == 0) return 0;
  if (way != Way::kMax) return sum_over(count, term) / static_cast<double>(way == Way::kMean ? count : 1);
  double top = term(0);
  for (Index i = 1; i < count; ++i) top = std::max(top, term(i));
  return top;
}

inline Array layer_norm(const Array& x, const Array& weight, const Array& bias, double epsilon) {
  const Index width = x.shape[-1];
  Array out(x.shape);
  for (Index row = 0; row < x.rows(); ++row) {
    const double mean = reduce(Way::kMean, width, [&](Index c) { return x(row, c); });
    const double variance = reduce(Way::kMean, width, [&](Index c) { return std::pow(x(row, c) - mean, 2); });
    for (Index c = 0; c < width; ++c)
      out(row, c) = (x(row, c) - mean) / std::sqrt(variance + epsilon) * weight[c] + bias[c];
  }
  return out;
}

}  // namespace weir::test::reference
