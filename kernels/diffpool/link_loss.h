#pragma once

#include <cmath>

#include "kernels/segment/segments.h"

namespace weir::kernels {

/// DiffPool's link loss |A - S S'| for each graph of a batch, in the Frobenius norm. S S' has a number for
/// every pair of nodes, so it is never formed:
///
///     |A - S S'|^2 = |A|^2 - 2 trace(S' A S) + |S' S|^2
///
/// A square too small to tell from the rounding of these terms counts as 0, and so does its gradient.
struct LinkLoss {
  Segments incoming;             ///< the graphs' nodes, an equal number each; no edge may stand twice
  Span<const float> adjacency;   ///< [edges]: A
  Matrices<const float> pooled;  ///< [graphs, clusters, clusters]: S' A S
  Matrices<const float> gram;    ///< [graphs, clusters, clusters]: S' S
  Span<float> losses;            ///< [graphs]

  void check() const {
    incoming.check();
    require(adjacency.size == incoming.places, "the weights ", adjacency, " do not fit ", incoming.places,
            " edges");
    require(same_shape(pooled, gram) && pooled.rows() == pooled.columns() && losses.size == pooled.count &&
                (pooled.count == 0 || incoming.count() % pooled.count == 0),
            "the link loss of ", incoming.count(), " nodes cannot use ", pooled, ", ", gram, " and ", losses);
  }
  Tasks work() const { return {losses.size, incoming.places / (losses.size + 1) + gram.first.size()}; }
};

/// The loss from |A|^2 + |S' S|^2 and trace(S' A S).
WEIR_ANYWHERE float link_distance(double squares, double trace) {
  const double distance = squares - 2 * trace;
  return distance < 2e-7 * squares ? 0 : sqrtf(static_cast<float>(distance));
}

struct LinkLossBackward {
  LinkLoss forward;
  Span<const float> grad_losses;
  Span<float> grad_adjacency;  ///< optional
  Matrices<float> grad_pooled;
  Matrices<float> grad_gram;  ///< optional

  void check() const {
    require(grad_losses.size == forward.losses.size && same_shape(grad_pooled, forward.pooled),
            "the gradients ", grad_losses, " and ", grad_pooled, " do not fit ", forward.pooled);
  }
  Tasks work() const { return forward.work(); }
};

}  // namespace weir::kernels
