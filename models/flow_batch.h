#pragma once

#include <optional>

#include "autograd/ops/diffpool.h"
#include "models/flow_feed.h"

namespace weir {

/// What a model's batches hold.
struct BatchLayout {
  Index window = 32;  ///< W, in flows
  bool graph = false;
  std::vector<Index> cluster_counts;  ///< for each, the batch also holds complete graphs of that size
  Index sampled_neighbours = 0;       ///< that a model draws for each flow, by its place in the batch
};

/// The graph of each window: its endpoints are the nodes, with room for N = 2W.
struct WindowGraphs {
  GraphBatch batch;
  Groups sources;       ///< the flows, by the node that they leave
  Groups destinations;  ///< and by the node that they reach
  Tensor degrees;       ///< [B * N, 2]: `log1p` of how many do each
};

/// B windows of flows on a device, built there from a feed. Its tensors never change shape or address, so a
/// step over it can be replayed. `kernels::TakeFlows` and `kernels::BuildWindowGraphs` describe them.
class FlowBatch {
 public:
  FlowBatch(Stream stream, const BatchLayout& layout, Index windows, Index features);
  FlowBatch(const FlowBatch&) = delete;
  FlowBatch& operator=(const FlowBatch&) = delete;

  /// Takes the feed's next `capacity` samples. If it has fewer, the rest is padding, which changes no result.
  /// This only launches kernels, so it can be part of a replayed step.
  void take();

  /// Takes just these samples.
  void load(const EncodedFlows& flows, std::span<const Sample> samples);

  Index capacity() const { return positions.rows(); }

  Tensor positions;                                                         ///< [B, W, features]
  Tensor labels, attack_labels, sources, destinations, protocols, volumes;  ///< [B * W] each
  Tensor lengths, window_labels, window_weights;                            ///< [B] each
  std::optional<WindowGraphs> graphs;
  std::vector<Graph> cluster_graphs;
  FlowFeed feed;
};

}  // namespace weir
