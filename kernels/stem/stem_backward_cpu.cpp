// A thread owns a feature, and so its rows of the weight's gradient, which stay in its cache.

#include "kernels/stem/stem.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

struct FeatureGradient : StemBackward {
  Tasks work() const { return {code.features(), 2 * grad_out.size()}; }
};

WEIR_INLINE void compute(const FeatureGradient& k, Index feature, Team team) {
  for (Index row = 0; row < k.grad_out.rows; ++row) {
    const Code::Point point = k.code.locate(row, feature);
    team.each(k.grad_out.columns, [&](Lanes at) {
      const Floats grad = at(k.grad_out.row(row));
      if (point.splits) add(at, k.grad_weight.row(point.column - 1), (1 - point.share) * grad);
      add(at, k.grad_weight.row(point.column), point.share * grad);
    });
  }
}

inline void execute(Target, Stream stream, const StemBackward& k) {
  execute(Target{}, stream, FeatureGradient{k});
}

WEIR_END_KERNELS

WEIR_KERNEL(StemBackward)
