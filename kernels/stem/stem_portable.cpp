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
      const Code::Point point = k.code.locate(row, plain + later);
      k.out(row, point.column) = point.share;
      if (point.splits) k.out(row, point.column - 1) = 1 - point.share;
    });
  });
}

/// Finds each position's place once, rather than once for each vector of columns.
struct Locate : Stem {
  Matrix<Code::Point> points;
  Grid work() const { return {points.rows, points.columns, 8}; }
};

WEIR_INLINE void compute(const Locate& k, Index row, Lanes at) {
  at.each_column([&](Index feature) { k.points(row, feature) = k.code.locate(row, feature); });
}

struct LookUp : Stem {
  Matrix<const Code::Point> points;
  Grid work() const { return {out.rows, out.columns, 2 * code.features()}; }
};

WEIR_INLINE void compute(const LookUp& k, Index row, Lanes at) {
  Floats total = at(k.bias.data);
  for (Index feature = 0; feature < k.code.features(); ++feature) {
    const Code::Point point = k.points(row, feature);
    const Floats below = point.splits ? at(k.weight.row(point.column - 1)) : 0.0F;
    total += below + point.share * (at(k.weight.row(point.column)) - below);
  }
  at.store(k.out.row(row), total);
}

inline void execute(Target, Stream stream, const Stem& k) {
  const Scratch<Code::Point> memory(stream, k.code.positions.size());
  const Matrix<Code::Point> points = memory.matrix(k.out.rows, k.code.features());
  execute(Target{}, stream, Locate{k, points});
  execute(Target{}, stream, LookUp{k, points});
}

WEIR_END_KERNELS

WEIR_KERNEL(BuildCode)
WEIR_KERNEL(Stem)
