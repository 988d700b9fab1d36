#pragma once

#include <functional>
#include <vector>

#include "engine/shape.h"

namespace weir::test {

/// A float64 array on the host: what references read and write.
struct Array {
  Array() = default;
  explicit Array(const Shape& sizes) : shape(sizes), values(sizes.count()) {}

  /// An element by its row, counted over all leading dimensions, and its column.
  double& operator()(Index row, Index column) { return values[row * shape[-1] + column]; }
  double operator()(Index row, Index column) const { return values[row * shape[-1] + column]; }
  double& operator()(Index item, Index row, Index column) { return (*this)(item * shape[-2] + row, column); }
  double operator()(Index item, Index row, Index column) const {
    return (*this)(item * shape[-2] + row, column);
  }
  double& operator[](Index i) { return values[i]; }
  double operator[](Index i) const { return values[i]; }
  Index rows() const { return shape.count_before(-1); }

  Shape shape;
  std::vector<double> values;
};

/// The array whose element number i is `element(i)`.
inline Array tabulate(const Shape& shape, const std::function<double(Index)>& element) {
  Array array(shape);
  for (Index i = 0; i < shape.count(); ++i) array[i] = element(i);
  return array;
}

inline double sum_over(Index count, const auto& term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

}  // namespace weir::test
