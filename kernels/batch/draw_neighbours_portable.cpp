// A lane draws for one flow, from its source's list and its destination's together. Flows that share both
// endpoints are in both lists, and count only in the first. So a quarter of the tries succeed at the least.

#include "kernels/batch/flow_keys.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// A flow's group on one side. A flow that is alone is its own group.
struct FlowGroup {
  const DrawNeighbours::Lists& lists;
  Index flow;
  Index key = lists.keys[flow];
  Index size = key < 0 ? 1 : lists.groups.length(key);

  WEIR_INLINE Index operator[](Index place) const {
    return key < 0 ? flow : lists.groups.member(lists.groups.offsets[key] + place);
  }
  WEIR_INLINE bool holds(Index other) const { return key >= 0 && lists.keys[other] == key; }
};

WEIR_INLINE void compute(const DrawNeighbours& k, Index, Lanes at) {
  at.each_column([&](Index row) {
    const Index flow = k.flows ? k.flows[row] : row;
    const FlowGroup first{k.sources, flow};
    const FlowGroup second{k.destinations, flow};
    const bool any = first.size + second.size > 2;
    const RandomKey key = k.key.fork(flow);
    for (Index i = 0, tries = 0; i < k.drawn.columns; ++i) {
      Index neighbour = flow;
      while (any && neighbour == flow) {
        const Index place = key.below(first.size + second.size, tries++);
        if (place >= second.size) {
          neighbour = first[place - second.size];
        } else if (!first.holds(second[place])) {
          neighbour = second[place];
        }
      }
      k.drawn(row, i) = first.key == kNone ? kNone : neighbour;
    }
    k.counts[row] = any ? k.drawn.columns : 0;
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(DrawNeighbours)
