#pragma once

#include "models/layers/basic.h"

namespace weir {

/// Graph attention, as PyG's `GATConv` on a graph that already has its self-loops.
class GatConv {
 public:
  struct Options {
    Index in;
    Index out;  ///< joined heads round it up to a multiple of their number
    Index heads;
    bool average = false;  ///< whether each head has the whole width, and they are averaged
    bool elu = false;      ///< whether an ELU follows

    /// Whether `edge_bias` is an adjacency A, and stands for log(A + 1e-6).
    bool bias_from_adjacency = false;
  };

  GatConv(const Module& module, const Options& options);

  /// [nodes, in] to [nodes, width]. `edge_bias` is added to the scores just before the softmax.
  Tensor operator()(const Tensor& x, const Graph& graph, const Tensor& edge_bias = {}) const;

  Index width() const { return bias_.shape[0]; }

 private:
  Options options_;
  Index head_width_;
  const Parameter& weight_;
  const Parameter& attention_;  // [heads, 2, head width]: for the target, then for the source
  const Parameter& bias_;
};

/// DiffPool with the assignment S = softmax(A x W).
class DiffPool {
 public:
  DiffPool(const Module& module, Index in, Index clusters);

  /// x is [graphs, nodes, in]. The pooled adjacency comes back normalised, as D^-1/2 A D^-1/2.
  Pooled operator()(const Tensor& x, const GraphBatch& batch) const;

 private:
  const Parameter& weight_;
};

}  // namespace weir
