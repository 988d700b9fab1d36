#include "kernels/flow_relation/flow_relation.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const StackSides& k, Index number, Lanes at) {
  Index first_group = 0;
  Index first_place = 0;
  for (Index before = 0; before < number; ++before) {
    first_group += k.sides[before].count();
    first_place += k.sides[before].offsets[k.sides[before].count()];
  }
  const Segments& side = k.sides[number];
  at.each_column([&](Index i) {
    if (i < side.offsets[side.count()]) k.members[first_place + i] = side.member(i);
    if (i < side.count() + (number == 2 ? 1 : 0)) k.offsets[first_group + i] = first_place + side.offsets[i];
    if (i < side.count()) k.sizes[first_group + i] = static_cast<float>(side.length(i));
  });
}

/// The sum over a flow's neighbours. `read` loads from a summary. Each difference is exact where a group has
/// no other members, and loses least where it has few.
template <class Value, class Read>
WEIR_INLINE Value over_neighbours(const Sides& sums, Index flow, Value own, const Read& read) {
  const auto sum = [&](const Side& side) { return side.of(flow) == nullptr ? own : read(side.of(flow)); };
  return (sum(sums.sources) - own) + (sum(sums.destinations) - sum(sums.pairs));
}

WEIR_INLINE void compute(const InverseDegrees& k, Index, Lanes at) {
  at.each_column([&](Index flow) {
    const float own = k.sending ? k.sending[flow] : 1.0F;
    const auto read = [](const float* count) { return *count; };
    const float degree = k.senders.is_padding(flow) ? 0 : over_neighbours(k.senders, flow, own, read);
    k.out[flow] = degree > 1 ? 1 / degree : 1;
  });
}

WEIR_INLINE void compute(const NeighbourSum& k, Index flow, Lanes at) {
  Floats total = 0.0F;
  if (!k.sums.is_padding(flow)) {
    const Floats own = (k.sending ? k.sending[flow] : 1.0F) * at(k.rows.row(flow));
    total = over_neighbours(k.sums, flow, own, at);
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

WEIR_KERNEL(StackSides)
WEIR_KERNEL(InverseDegrees)
WEIR_KERNEL(NeighbourSum)
WEIR_KERNEL(FinishTopTwo)
WEIR_KERNEL(NeighbourMax)
WEIR_KERNEL(NeighbourMatches)
