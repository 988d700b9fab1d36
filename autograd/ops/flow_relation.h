#pragma once

#include <array>

#include "autograd/ops/segment.h"

namespace weir {

/// Something for each of the three groupings of flows: by source, by destination, and by both.
template <class T>
using BySide = std::array<T, 3>;

/// The three groupings, and their groups once more as one list, so that one kernel summarises them all.
struct StackedSides {
  explicit StackedSides(BySide<Groups> sides);

  BySide<Groups> groups;
  Segments all;  ///< the sources' groups, then the destinations', then the pairs'
  Tensor sizes;  ///< [all the groups, 1]
};

/// The graph in which two flows are neighbours when they share a source or share a destination. One busy host
/// implies billions of edges, so they are never listed.
struct FlowRelation {
  /// `sending` is [flows, 1] of ones and zeros, and optional: a flow with a zero only receives.
  explicit FlowRelation(BySide<Groups> groups, Tensor sending = {});

  /// The same groups as another relation's, with other senders.
  FlowRelation(StackedSides stacked, Tensor sending);

  StackedSides sides;
  Tensor senders;
  Tensor inverse_degrees;  ///< [flows, 1]
};

/// For each flow, a reduction of its neighbours' rows, or zeros if it has none. Its time is linear in the
/// flows, and its values and gradients are those of `aggregate` on the listed edges.
Tensor aggregate(const Tensor& x, const FlowRelation& relation, Reduce reduce);

/// The same, outside any tape, for a part of a larger graph. `tables` holds the summaries of the groups that
/// reach beyond it: sums, or for a maximum [largest | second largest]. `kernels::Side` says how a key points
/// there.
Tensor aggregate_part(const Tensor& x, const BySide<Groups>& sides, const BySide<Tensor>& tables,
                      const Tensor& inverse_degrees, Reduce reduce);

}  // namespace weir
