#pragma once

#include "tests/ops/reference.h"

// The steps of a transformer encoder in float64.

namespace weir::test::reference {

inline double gelu(double x) { return x * (1 + std::erf(x / std::sqrt(2.0))) / 2; }

inline Array packed_attention(const Array& qkv, const std::vector<Index>& offsets, Index heads) {
  const Index width = qkv.shape[-1] / 3;
  const Index head_width = width / heads;
  Array out({qkv.rows(), width});
  for (Index row = 0; row < qkv.rows(); ++row) {
    const auto next = std::ranges::upper_bound(offsets, row);
    const Index first = *(next - 1);
    const Index length = *next - first;
    for (Index start = 0; start < width; start += head_width) {
      const std::vector<double> weights = softmax(length, [&](Index t) {
        return sum_over(head_width,
                        [&](Index c) { return qkv(row, start + c) * qkv(first + t, width + start + c); }) /
               std::sqrt(head_width);
      });
      for (Index c = start; c < start + head_width; ++c)
        out(row, c) = sum_over(length, [&](Index t) { return weights[t] * qkv(first + t, 2 * width + c); });
    }
  }
  return out;
}

}  // namespace weir::test::reference
