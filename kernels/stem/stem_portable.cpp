#include "kernels/stem/stem.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const BuildCode& k, Index row, Team team) {
  // Numbers of one column each, as the min-max codes give, are their own positions.
  const Index plain = k.code.offsets[k.code.numbers] == k.code.numbers ? k.code.numbers : 0;
  team.each(plain, [&](Lanes at) {
    const Floats position = at(k.code.positions.row(row));
    at.store(k.out.row(row), select(position > 1.0F, 1.0F, select(position > 0.0F, position, 0.0F)));
  });
  team.each(k.out.columns - plain, [&](Lanes at) { at.store(k.out.row(row) + plain, 0.0F); });
  team.sync();
  team.each(k.code.features() - plain, [&](Lanes at) {
    at.each_column([&](Index later) {
      const Index feature = plain + later;
      const Code::Point point = k.code.locate(row, feature);
      float* own = &k.out(row, k.code.offsets[feature]);
      const bool number = feature < k.code.numbers;
      for (Index column = 0; number && column < point.row; ++column) own[column] = 1;
      own[point.row] = number ? point.fraction : 1;
    });
  });
}

struct BuildTables : Stem {
  Matrix<float> tables;
  Grid work() const { return {code.features(), weight.columns, code.widest}; }
};

WEIR_INLINE void compute(const BuildTables& k, Index feature, Lanes at) {
  const Index width = k.code.width(feature);
  const Matrix<float> table = k.tables.row_range(k.code.table_start(feature), width + 1);
  Floats before = 0.0F;
  for (Index row = 0; row < width; ++row) {
    const Floats weight = at(k.weight.row(k.code.offsets[feature] + row));
    at.store(table.row(row), feature < k.code.numbers ? before : weight);
    before += weight;
  }
  at.store(table.row(width), before);
}

/// Finds each position's place once, rather than once for each vector of columns.
struct Locate : Stem {
  Matrix<Code::Point> points;  ///< rows count from the first table
  Grid work() const { return {points.rows, points.columns, 8}; }
};

WEIR_INLINE void compute(const Locate& k, Index row, Lanes at) {
  at.each_column([&](Index feature) {
    const Code::Point point = k.code.locate(row, feature);
    k.points(row, feature) = {k.code.table_start(feature) + point.row, point.fraction};
  });
}

struct LookUp : Stem {
  Matrix<const float> tables;
  Matrix<const Code::Point> points;
  Grid work() const { return {out.rows, out.columns, 2 * code.features()}; }
};

WEIR_INLINE void compute(const LookUp& k, Index row, Lanes at) {
  Floats total = at(k.bias.data);
  for (Index feature = 0; feature < k.code.features(); ++feature) {
    const Code::Point point = k.points(row, feature);
    const Floats below = at(k.tables.row(point.row));
    total += below + point.fraction * (at(k.tables.row(point.row + 1)) - below);
  }
  at.store(k.out.row(row), total);
}

inline void execute(Target, Stream stream, const Stem& k) {
  const Index table_rows = k.weight.rows + k.code.features();
  const Scratch<float> table_memory(stream, table_rows * k.out.columns);
  const Scratch<Code::Point> point_memory(stream, k.code.positions.size());
  const Matrix<float> tables = table_memory.matrix(table_rows, k.out.columns);
  const Matrix<Code::Point> points = point_memory.matrix(k.out.rows, k.code.features());
  execute(Target{}, stream, BuildTables{k, tables});
  execute(Target{}, stream, Locate{k, points});
  execute(Target{}, stream, LookUp{k, tables, points});
}

WEIR_END_KERNELS

WEIR_KERNEL(BuildCode)
WEIR_KERNEL(Stem)
