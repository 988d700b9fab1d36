#include "engine/shape.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/error.h"

namespace weir {

Shape::Shape(std::span<const Index> sizes) : rank_(static_cast<int>(sizes.size())) {
  require(rank_ <= kMaxRank, "a shape has at most ", kMaxRank, " dimensions, not ", rank_);
  std::ranges::copy(sizes, sizes_.begin());
  require(std::ranges::min(sizes_) >= 0, "the shape ", *this, " has a negative size");
}

int Shape::resolve(int dim) const {
  require(-rank_ <= dim && dim < rank_, "the shape ", *this, " has no dimension ", dim);
  return dim < 0 ? dim + rank_ : dim;
}

Index Shape::product(int begin, int end) const {
  return std::accumulate(sizes_.begin() + begin, sizes_.begin() + end, Index{1}, std::multiplies());
}

Shape Shape::with(int dim, Index size) const {
  auto changed = sizes_;
  changed[resolve(dim)] = size;
  return Shape(std::span(changed).first(rank_));
}

Shape Shape::without(int dim) const {
  auto changed = sizes_;
  std::shift_left(changed.begin() + resolve(dim), changed.end(), 1);
  return Shape(std::span(changed).first(rank_ - 1));
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape both = a.rank() >= b.rank() ? a : b;
  for (int dim = -std::min(a.rank(), b.rank()); dim < 0; ++dim) {
    require(a[dim] == b[dim] || a[dim] == 1 || b[dim] == 1, "the shapes ", a, " and ", b,
            " do not broadcast");
    both = both.with(dim, a[dim] == 1 ? b[dim] : a[dim]);
  }
  return both;
}

std::string to_text(const Shape& shape) {
  std::string text;
  for (const Index size : shape.sizes()) text += join(text.empty() ? "" : ", ", size);
  return join("[", text, "]");
}

}  // namespace weir
