#include "kernels/reduce/reduce.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const Max& k, Index item, Lanes at) {
  const Matrix<const float> rows = k.in[item];
  Floats top = rows.rows == 0 ? 0.0F : -INFINITY;
  for (Index r = 0; r < rows.rows; ++r) top = max(top, at(rows.row(r)));
  at.store(k.out.row(item), top);
}

WEIR_INLINE void compute(const MaxBackward& k, Index item, Lanes at) {
  const Matrix<const float> rows = k.forward.in[item];
  const auto wins = [&](Index r) { return at(rows.row(r)) == at(k.forward.out.row(item)); };
  Floats ties = 0.0F;
  for (Index r = 0; r < rows.rows; ++r) ties += select(wins(r), 1.0F, 0.0F);
  const Floats share = at(k.grad_out.row(item)) / ties;
  for (Index r = 0; r < rows.rows; ++r) add(at, k.grad_in[item].row(r), select(wins(r), share, 0.0F));
}

WEIR_END_KERNELS

WEIR_KERNEL(Max)
WEIR_KERNEL(MaxBackward)
