#pragma once

#include <optional>

#include "autograd/ops/diffpool.h"
#include "models/features/flow_keys.h"
#include "models/features/window_batch.h"

namespace weir {

/// What a model's batches hold.
struct BatchLayout {
  Index window = 32;  ///< W, in flows
  bool graph = false;
  std::vector<Index> cluster_counts;  ///< for each, the batch also holds complete graphs of that size

  // For a graph over the whole batch, in which flows that share a source or share a destination are
  // neighbours:
  bool relation = false;         ///< its keys
  Index sampled_neighbours = 0;  ///< or K neighbours of each flow
  RandomKey sample_key{0};
};

/// The graph of each window: its endpoints are the nodes, with room for N = 2W.
struct WindowGraphs {
  GraphBatch batch;
  Groups sources;       ///< the flows, by the node that they leave
  Groups destinations;  ///< and by the node that they reach
  Tensor degrees;       ///< [B * N, 2]: `log1p` of how many do each
};

/// B windows of flows on a device. Its tensors never change shape or address, so a step over it can be
/// replayed. `WindowBatch` describes the arrays.
class FlowBatch {
 public:
  FlowBatch(Stream stream, const BatchLayout& layout, Index windows, Index features);
  FlowBatch(const FlowBatch&) = delete;
  FlowBatch& operator=(const FlowBatch&) = delete;

  /// Takes up to `capacity` samples. The rest is padding, which changes no result.
  void load(const EncodedFlows& flows, std::span<const Sample> samples);

  Index capacity() const { return host_.capacity(); }

  Tensor positions;  ///< [B, W, features]
  Tensor labels;
  Tensor attack_labels;
  Tensor lengths;
  Tensor window_weights;
  Tensor window_labels;
  std::optional<WindowGraphs> graphs;
  std::vector<Graph> cluster_graphs;
  std::array<Tensor, 3> relation_keys;  ///< [B * W] each, as `FlowKeys::mark_lone_flows` leaves them
  Tensor neighbours;                    ///< [B * W * K] flows
  Tensor neighbour_counts;              ///< [B * W]: K or 0

 private:
  Tensor mirror(const std::vector<float>& values);
  Tensor mirror(const std::vector<Index>& values);

  Stream stream_;
  BatchLayout layout_;
  WindowBatch host_;
  FlowKeys keys_;
  std::vector<Index> drawn_;
  std::vector<Index> drawn_counts_;
  std::vector<std::pair<Tensor, std::span<const float>>> floats_;
  std::vector<std::pair<Tensor, std::span<const Index>>> indices_;
};

}  // namespace weir
