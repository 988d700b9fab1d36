#pragma once

#include <array>

#include "models/flow_batch.h"
#include "models/layers/graph.h"

namespace weir {

/// For each node: the mean of the flows that leave it, the mean of those that reach it, and both counts.
std::vector<Tensor> host_features(const Tensor& flows, const WindowGraphs& graphs);

/// HGAT-LSTM's graph encoder: three GAT layers, with the graph pooled after each of the first two.
class Hierarchy {
 public:
  struct Options {
    std::array<Index, 3> widths = {64, 128, 256};
    std::array<Index, 3> heads = {8, 4, 2};
  };

  struct Output {
    Tensor hosts;      ///< [B * N, host_width]: the first layer's nodes
    Tensor clusters;   ///< [B, W / 4, width]: the last layer's
    Tensor link_loss;  ///< [B]
  };

  Hierarchy(const Module& module, Index flow_width, Index window, const Options& options);

  /// `flows` is [B, W, flow_width].
  Output operator()(const Tensor& flows, const FlowBatch& batch) const;

  BatchLayout layout() const { return layout_; }
  Index host_width() const { return gat1_.width(); }
  Index width() const { return gat3_.width(); }

 private:
  BatchLayout layout_;
  Linear input_;
  GatConv gat1_;
  DiffPool pool1_;
  GatConv gat2_;
  DiffPool pool2_;
  GatConv gat3_;
};

}  // namespace weir
