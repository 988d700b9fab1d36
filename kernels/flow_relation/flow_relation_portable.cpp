#include "kernels/flow_relation/flow_relation.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const NeighbourSum& k, Index flow, Lanes at) {
  Floats total = 0.0F;
  if (!k.sums.is_padding(flow)) {
    // Each difference is exact where a group has no other members, and loses least where it has few.
    const Floats own = (k.sending ? k.sending[flow] : 1.0F) * at(k.rows.row(flow));
    const auto sum = [&](const Side& side) { return side.of(flow) == nullptr ? own : at(side.of(flow)); };
    total = (sum(k.sums.sources) - own) + (sum(k.sums.destinations) - sum(k.sums.pairs));
    if (k.receiving) total = k.receiving[flow] * total;
  }
  write(k.write, at, k.out.row(flow), total);
}

WEIR_INLINE void compute(const FinishTopTwo& k, Index group, Lanes at) {
  float* first = k.top_two.row(group);
  float* second = first + k.ties.columns;
  at.store(second, select(at(k.ties.row(group)) > 1.0F, at(first), at(second)));
}

WEIR_INLINE void compute(const NeighbourMax& k, Index flow, Lanes at) {
  Floats top = -INFINITY;
  if (!k.top_two.is_padding(flow)) {
    const auto without_self = [&](const float* two) {
      if (two == nullptr) return Floats(-INFINITY);
      return select(at(k.rows.row(flow)) == at(two), at(two + k.rows.columns), at(two));
    };
    top = max(without_self(k.top_two.sources.of(flow)), without_self(k.top_two.destinations.of(flow)));
  }
  at.store(k.out.row(flow), select(top == -INFINITY, 0.0F, top));
}

WEIR_INLINE void compute(const NeighbourMatches& k, Index flow, Lanes at) {
  Floats total = 0.0F;
  if (!k.top_two.is_padding(flow)) {
    const Index width = k.rows.columns;
    const Floats own = at(k.own.row(flow));
    const Floats self = select(own == at(k.rows.row(flow)), k.values ? at(k.values.row(flow)) : 1.0F, 0.0F);
    const auto in_group = [&](const Side& top_two, const Side& matches) {
      const float* two = top_two.of(flow);
      if (two == nullptr) return self;
      return select(own == at(two), at(matches.of(flow)),
                    select(own == at(two + width), at(matches.of(flow) + width), 0.0F));
    };
    total = (in_group(k.top_two.sources, k.matches.sources) - self) +
            (in_group(k.top_two.destinations, k.matches.destinations) -
             in_group(k.top_two.pairs, k.matches.pairs));
    total = select(own == -INFINITY, 0.0F, total);
  }
  write(k.write, at, k.out.row(flow), total);
}

WEIR_END_KERNELS

WEIR_KERNEL(NeighbourSum)
WEIR_KERNEL(FinishTopTwo)
WEIR_KERNEL(NeighbourMax)
WEIR_KERNEL(NeighbourMatches)
