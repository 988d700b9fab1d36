#include "kernels/elementwise/elementwise.h"

namespace weir::kernels {

Broadcast::Broadcast(Matrix<const float> source, const Shape& from, const Shape& to)
    : source_(source),
      rows_(to.rank() == 0 ? 1 : to.count_before(-1)),
      columns_(to.rank() == 0 ? 1 : to[-1]) {
  require(broadcast(from, to) == to, "cannot stretch ", from, " to ", to);
  Index step = 1;
  for (int i = 0; i + 2 <= to.rank(); ++i) {
    const Index own = i + 2 <= from.rank() ? from[-2 - i] : 1;
    sizes_[i] = to[-2 - i];
    steps_[i] = own == 1 ? 0 : step;
    step *= own;
  }
}

void Broadcast::check_fills(Matrix<float> out) const {
  require(rows_ == out.rows && columns_ == out.columns, "[", rows_, ", ", columns_, "] does not fill ", out);
}

}  // namespace weir::kernels
