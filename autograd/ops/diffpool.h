#pragma once

#include "autograd/graph.h"
#include "kernels/diffpool/diffpool.h"

namespace weir {

/// A batch of weighted graphs with room for the same number of nodes each, stored as one graph.
struct GraphBatch {
  Graph graph;         ///< no edge may stand twice
  Tensor weights;      ///< [edges]: the adjacency A
  Tensor node_counts;  ///< [graphs], optional: how many of each one's nodes are real
};

struct Pooled {
  Tensor x;          ///< [graphs, clusters, width]: S' x
  Tensor adjacency;  ///< [graphs, clusters, clusters]: S' A S
  Tensor link_loss;  ///< [graphs]: the Frobenius norm of A - S S'
};

using kernels::DiffPoolOptions;

/// DiffPool, with S = softmax(logits). Its time and memory grow with the edges, never with pairs of nodes.
///
/// x       [graphs, nodes, width]
/// logits  [graphs, nodes, clusters]
Pooled diff_pool(const Tensor& x, const Tensor& logits, const GraphBatch& batch,
                 const DiffPoolOptions& options = {});

}  // namespace weir
