#pragma once

#include "autograd/graph.h"

namespace weir {

/// The graph in which two flows are neighbours when they share a source or share a destination. One busy host
/// implies billions of edges, so they are never listed.
struct FlowRelation {
  Groups sources;
  Groups destinations;
  Groups pairs;  ///< by source and destination together
};

/// The mean of each flow's neighbours' rows, or zeros if it has none. Its time is linear in the flows.
Tensor neighbour_mean(const Tensor& x, const FlowRelation& relation);

}  // namespace weir
