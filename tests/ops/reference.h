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

/// The sum, mean or largest of `count` terms, or 0 of none.
enum class Way { kSum, kMean, kMax };

inline double reduce(Way way, Index count, const auto& term) {
  if (count == 0) return 0;
  if (way != Way::kMax) return sum_over(count, term) / static_cast<double>(way == Way::kMean ? count : 1);
  double top = term(0);
  for (Index i = 1; i < count; ++i) top = std::max(top, term(i));
  return top;
}

}  // namespace weir::test::reference
