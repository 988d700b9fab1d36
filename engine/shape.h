#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string>

#include "engine/base.h"

namespace weir {

/// Up to four sizes. As in PyTorch, a negative dimension counts from the end.
class Shape {
 public:
  static constexpr int kMaxRank = 4;

  Shape() = default;
  Shape(std::initializer_list<Index> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const Index> sizes);

  int rank() const { return rank_; }
  std::span<const Index> sizes() const { return {sizes_.data(), static_cast<std::size_t>(rank_)}; }
  Index operator[](int dim) const { return sizes_[resolve(dim)]; }
  bool operator==(const Shape&) const = default;

  /// The dimension as a number from 0.
  int resolve(int dim) const;

  /// How many elements there are: in all, in the dimensions before `dim`, and in those after it.
  Index count() const { return product(0, rank_); }
  Index count_before(int dim) const { return product(0, resolve(dim)); }
  Index count_after(int dim) const { return product(resolve(dim) + 1, rank_); }

  Shape with(int dim, Index size) const;
  Shape without(int dim) const;

 private:
  Index product(int begin, int end) const;

  std::array<Index, kMaxRank> sizes_{};
  int rank_ = 0;
};

/// The shape that both stretch to, by NumPy's rule.
Shape broadcast(const Shape& a, const Shape& b);

std::string to_text(const Shape& shape);

}  // namespace weir
