#pragma once

#include "models/hgat_lstm/hierarchy.h"

namespace weir {

/// HGAT-LSTM's hierarchy, or one of the simpler encoders that its ablations put in its place. Those have the
/// same widths, and one cluster: the mean of the last layer's nodes.
class HostEncoder {
 public:
  enum class Kind { kHierarchy, kGat, kGcn, kNothing };

  struct Options : Hierarchy::Options {
    Kind kind = Kind::kHierarchy;
  };

  HostEncoder(const Module& module, Index flow_width, Index window, const Options& options);

  /// `flows` is [B, W, flow_width].
  Hierarchy::Output operator()(const Tensor& flows, const FlowBatch& batch) const;

  BatchLayout layout() const { return layout_; }
  Index host_width() const { return host_width_; }
  Index width() const { return width_; }

 private:
  BatchLayout layout_;
  Index host_width_;
  Index width_;
  std::optional<Hierarchy> hierarchy_;
  std::optional<Linear> input_;
  std::vector<std::function<Tensor(const Tensor&, const GraphBatch&)>> layers_;
};

}  // namespace weir
