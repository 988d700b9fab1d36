#pragma once

#include "kernels/small_graphs/graph.h"

namespace weir::kernels {

struct DiffPoolOptions {
  bool propagate = false;  ///< whether the assignment is softmax(A logits), and not softmax(logits)
  bool normalize = false;  ///< whether the pooled adjacency comes back as D^-1/2 (S' A S) D^-1/2
};

/// What `normalize` adds to each degree.
inline constexpr float kDegreeFloor = 1e-6F;

/// DiffPool on each part of a graph, in one kernel. The parts must be small: ask `DiffPoolFits` first.
///
///     S = softmax(logits), with zeros for padding nodes
///     pooled_x = S' x      adjacency = S' A S      link_loss = |A - S S'|, as in `LinkLoss`
///
/// See docs/kernels/diffpool.md.
struct DiffPool {
  Matrices<const float> x;        ///< [parts, nodes, width]
  Matrices<const float> logits;   ///< [parts, nodes, clusters]
  GraphView graph;                ///< no edge may stand twice
  Span<const float> weights;      ///< [edges]: A
  Span<const Index> node_counts;  ///< [parts], optional: how many of each one's nodes are real
  DiffPoolOptions options;
  Matrices<float> pooled_x;   ///< [parts, clusters, width]
  Matrices<float> adjacency;  ///< [parts, clusters, clusters]
  Span<float> link_loss;      ///< [parts]

  WEIR_ANYWHERE int width() const { return static_cast<int>(x.columns()); }
  WEIR_ANYWHERE int clusters() const { return static_cast<int>(logits.columns()); }

  void check_inputs() const {
    graph.check();
    require(x.count == logits.count && x.rows() == logits.rows() && x.rows() == graph.parts.nodes &&
                x.count * x.rows() == graph.nodes() && (!node_counts || node_counts.size == x.count),
            "cannot pool ", x, " by ", logits, " on a graph of ", graph.nodes(), " nodes");
    require(weights.size == graph.incoming.places, "the weights ", weights, " do not fit ",
            graph.incoming.places, " edges");
  }
  void check() const {
    check_inputs();
    require(pooled_x.count == x.count && pooled_x.rows() == clusters() && pooled_x.columns() == width() &&
                adjacency.count == x.count && adjacency.rows() == clusters() &&
                adjacency.columns() == clusters() && link_loss.size == x.count,
            "the outputs ", pooled_x, ", ", adjacency, " and ", link_loss, " do not fit ", x, " and ",
            logits);
  }
};

/// Says whether the device has room for `DiffPool` and its backward. It launches nothing.
struct DiffPoolFits {
  DiffPool forward;  ///< its outputs may be absent
  bool* answer;      ///< on the host

  void check() const { forward.check_inputs(); }
};

/// Of the forward's outputs it reads only the loss, and works out the rest again.
struct DiffPoolBackward {
  DiffPool forward;
  Matrices<const float> grad_pooled_x;
  Matrices<const float> grad_adjacency;
  Span<const float> grad_link_loss;
  Matrices<float> grad_x;  ///< optional, as are the other two
  Write write_x;
  Matrices<float> grad_logits;
  Write write_logits;
  Span<float> grad_weights;

  void check() const {
    require(same_shape(grad_pooled_x, forward.pooled_x) && same_shape(grad_adjacency, forward.adjacency) &&
                grad_link_loss.size == forward.link_loss.size,
            "the gradients ", grad_pooled_x, ", ", grad_adjacency, " and ", grad_link_loss, " do not fit ",
            forward.pooled_x);
  }
};

}  // namespace weir::kernels
