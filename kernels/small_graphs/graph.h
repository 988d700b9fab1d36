#pragma once

#include "kernels/segment/segments.h"

namespace weir::kernels {

/// Says that a graph is a batch of separate ones: each run of `nodes` nodes is a part that no edge leaves.
struct GraphParts {
  Index nodes = 0;  ///< 0 if nothing is known
  Index edges = 0;  ///< no part has more
};

/// A directed graph, seen from both ends.
struct GraphView {
  Segments incoming;
  Segments outgoing;
  GraphParts parts;

  WEIR_ANYWHERE Index nodes() const { return incoming.count(); }

  void check() const {
    incoming.check();
    outgoing.check();
    require(outgoing.count() == nodes() && (parts.nodes == 0 || nodes() % parts.nodes == 0), "a graph of ",
            nodes(), " targets and ", outgoing.count(), " sources does not divide into parts of ",
            parts.nodes);
  }
};

}  // namespace weir::kernels
