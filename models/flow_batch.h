#pragma once

#include <optional>

#include "autograd/ops/diffpool.h"
#include "models/features/window_batch.h"

namespace weir {

/// What a model's batches hold.
struct BatchLayout {
  Index window = 32;  ///< W, in flows
  bool graph = false;
  std::vector<Index> cluster_counts;  ///< for each, the batch also holds complete graphs of that size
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
  Tensor lengths;
  Tensor window_weights;
  Tensor window_labels;
  std::optional<WindowGraphs> graphs;
  std::vector<Graph> cluster_graphs;

 private:
  Tensor mirror(const std::vector<float>& values);
  Tensor mirror(const std::vector<Index>& values);

  Stream stream_;
  WindowBatch host_;
  std::vector<std::pair<Tensor, std::span<const float>>> floats_;
  std::vector<std::pair<Tensor, std::span<const Index>>> indices_;
};

}  // namespace weir
