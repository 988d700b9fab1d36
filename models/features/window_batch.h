#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/base.h"
#include "models/features/encoding.h"
#include "models/features/sample.h"
#include "models/features/window_graph.h"

namespace weir {

struct WindowBatchOptions {
  Index windows = 16;  ///< B
  Index window = 32;   ///< W, in flows
  Index features = 0;
  bool graph = true;
};

/// The host arrays of one step. Their sizes and addresses never change.
class WindowBatch {
 public:
  explicit WindowBatch(const WindowBatchOptions& options);

  /// Cuts up to B * W samples into windows; sample i becomes flow i. Overwrites every array, and allocates
  /// nothing.
  void fill(const EncodedFlows& flows, std::span<const Sample> samples);

  Index capacity() const { return options_.windows * options_.window; }

  std::vector<float> positions;       ///< [B * W, features], 0 for padding
  std::vector<Index> labels;          ///< [B * W], kNone for padding and unlabelled flows
  std::vector<Index> attack_labels;   ///< [B * W] the same, with 0 for benign and 1 for any attack
  std::vector<Index> lengths;         ///< [B]
  std::vector<float> window_weights;  ///< [B] 1 / real windows, 0 for padding
  std::vector<Index> window_labels;   ///< [B] the commonest attack, else benign; kNone without labels
  std::optional<WindowGraph> graph;

 private:
  WindowBatchOptions options_;
  std::vector<Index> sorted_labels_;  ///< [W]
};

}  // namespace weir
