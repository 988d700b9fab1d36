// A thread owns a feature, and adds every row's gradient into that feature's table, which stays in its cache.

#include "kernels/stem/stem.h"

#include "kernels/portable.h"
// After the vocabulary:
#include "kernels/stem/table.h"

WEIR_BEGIN_KERNELS

struct FeatureGradient : StemBackward {
  Matrix<float> tables;
  Tasks work() const { return {code.features(), 2 * grad_out.size()}; }
};

WEIR_INLINE void compute(const FeatureGradient& k, Index feature, Team team) {
  const Matrix<float> table = k.tables.row_range(k.code.table_start(feature), k.code.width(feature) + 1);
  std::fill_n(table.data, table.size(), 0.0F);
  for (Index row = 0; row < k.grad_out.rows; ++row) {
    const Code::Point point = k.code.locate(row, feature);
    team.each(table.columns, [&](Lanes at) {
      const Floats grad = at(k.grad_out.row(row));
      add(at, table.row(point.row), (1 - point.fraction) * grad);
      add(at, table.row(point.row + 1), point.fraction * grad);
    });
  }
  team.each(table.columns, [&](Lanes at) {
    table_to_weights(
        k.code, feature, [&](Index row) { return at(table.row(row)); }, at, k.grad_weight, Write::kAdd);
  });
}

inline void execute(Target, Stream stream, const StemBackward& k) {
  const Index table_rows = k.grad_weight.rows + k.code.features();
  const Scratch<float> tables(stream, table_rows * k.grad_out.columns);
  execute(Target{}, stream, FeatureGradient{k, tables.matrix(table_rows, k.grad_out.columns)});
}

WEIR_END_KERNELS

WEIR_KERNEL(StemBackward)
