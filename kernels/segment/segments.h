#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// Lists of rows, in compressed sparse row form: a graph seen from one end of its edges. Segment s holds the
/// *places* `offsets[s]` to `offsets[s + 1]`. Places past the last segment are padding, and are never read.
struct Segments {
  Span<const Index> offsets;  ///< [segments + 1], ascending from 0
  Span<const Index> members;  ///< [places]: the row at each place; if absent, the place's own number
  Span<const Index> edges;    ///< [places]: where each place's weight is kept; if absent, at its own number
  Index places;
  Index longest;  ///< no segment is longer than this

  WEIR_ANYWHERE Index count() const { return offsets.size - 1; }
  WEIR_ANYWHERE Index length(Index segment) const { return offsets[segment + 1] - offsets[segment]; }
  WEIR_ANYWHERE Index member(Index place) const { return members ? members[place] : place; }
  WEIR_ANYWHERE Index edge(Index place) const { return edges ? edges[place] : place; }

  void check() const {
    require(offsets.size > 0 && (!members || members.size == places) && (!edges || edges.size == places),
            "the offsets ", offsets, ", members ", members, " and edges ", edges, " do not describe ", places,
            " places");
  }
};

/// The first position in an ascending array whose value is at least `value`, or its size if there is none.
WEIR_ANYWHERE Index lower_bound(Span<const Index> ascending, Index value) {
  Index low = 0;
  for (Index high = ascending.size; low < high;) {
    const Index middle = (low + high) / 2;
    if (ascending[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Sorts items into segments by key, keeping their order. An item whose key is no segment, such as `kNone`,
/// goes to the padding.
struct GroupByKey {
  Span<const Index> keys;    ///< [items]
  Span<const Index> values;  ///< [items], optional
  Span<Index> offsets;       ///< [segments + 1]
  Span<Index> order;         ///< [items]: the item at each place
  Span<Index> members;       ///< [items]: its value, if there are values

  /// The item's segment, or one past the last.
  WEIR_ANYWHERE Index bucket(Index item) const {
    return keys[item] >= 0 && keys[item] < offsets.size ? keys[item] : offsets.size - 1;
  }

  void check() const {
    require(offsets.size > 0 && order.size == keys.size &&
                (!values || (values.size == keys.size && members.size == keys.size)),
            "cannot group the keys ", keys, " and values ", values, " into ", offsets, ", ", order, " and ",
            members);
  }
};

}  // namespace weir::kernels
