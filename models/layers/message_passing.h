#pragma once

#include <array>

#include "models/layers/sage.h"

// Graph layers in halves: what a node sends, and what it makes of all that it hears. The caller sums in
// between, so one layer serves a batch and a graph that no device could hold.

namespace weir {

/// What a node knows of its graph.
struct GraphSizes {
  Tensor degrees;  ///< [nodes, 1], without self-loops
  Tensor nodes;    ///< one number
};

/// A layer that needs only the sum of the neighbours' messages. Each ends in a ReLU.
class SumConv {
 public:
  SumConv() = default;
  SumConv(const SumConv&) = delete;
  SumConv& operator=(const SumConv&) = delete;
  virtual ~SumConv() = default;

  virtual Tensor message(const Tensor& x, const GraphSizes&) const { return x; }
  virtual Tensor update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const = 0;
};

/// As PyG's `GCNConv`: D^-1/2 (A + I) D^-1/2 x W.
class GcnConv : public SumConv {
 public:
  GcnConv(const Module& module, Index in, Index out) : linear_(module, in, out) {}

  Tensor message(const Tensor& x, const GraphSizes& sizes) const override;
  Tensor update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const override;

  /// On listed edges, whose weights are that normalised adjacency already.
  Tensor operator()(const Tensor& x, const GraphBatch& batch) const;

 private:
  Linear linear_;
};

/// As PyG's `GINConv` with a learned epsilon. The sum is divided by the number of nodes, or a file's sums
/// would be far larger than any that a batch has shown.
class GinConv : public SumConv {
 public:
  GinConv(const Module& module, Index in, Index out)
      : epsilon_(module.parameter("epsilon", {1}, constant(0))), mlp_(module, {in, out, out}) {}

  Tensor update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const override;

 private:
  const Parameter& epsilon_;
  Mlp mlp_;
};

/// As PyG's `SAGEConv` with the mean.
class MeanSageConv : public SumConv {
 public:
  MeanSageConv(const Module& module, Index in, Index out) : sage_(module, in, out, Aggregator::kMean) {}

  Tensor update(const Tensor& x, const Tensor& sums, const GraphSizes& sizes) const override;

  /// On listed edges.
  Tensor operator()(const Tensor& x, const GraphBatch& batch) const;

 private:
  SageConv sage_;
};

/// As PyG's `GATConv` and an ELU, where each node attends to itself and to K drawn neighbours.
class SampledGatConv {
 public:
  /// `out` is rounded up to a multiple of the heads.
  SampledGatConv(const Module& module, Index in, Index out, Index heads);

  /// What a node offers: [nodes, width].
  Tensor message(const Tensor& x) const { return linear(x, weight_); }

  /// From the nodes' own messages, and those of their neighbours, [nodes * K, width].
  Tensor update(const Tensor& own, const Tensor& drawn) const;

  Index width() const { return bias_.shape[0]; }

 private:
  const Parameter& weight_;
  const Parameter& attention_;  // [heads, 2, head width]: for the target, then for the source
  const Parameter& bias_;
};

/// A row for each edge's source, and one for its destination.
using Ends = std::array<Tensor, 2>;

/// E-GraphSAGE: a node hears the mean, over its edges, of each one's features and other end.
class EdgeSageConv {
 public:
  EdgeSageConv(const Module& module, Index node_width, Index edge_width, Index out)
      : message_(module / "message", node_width + edge_width, out),
        update_(module / "update", node_width + out, out) {}

  /// What each edge tells its two ends.
  Ends messages(const Ends& nodes, const Tensor& edges) const {
    return {message_({nodes[1], edges}), message_({nodes[0], edges})};
  }
  Ends update(const Ends& nodes, const Ends& means) const {
    return {update_({nodes[0], means[0]}, Activation::kRelu),
            update_({nodes[1], means[1]}, Activation::kRelu)};
  }

 private:
  Linear message_;
  Linear update_;
};

}  // namespace weir
