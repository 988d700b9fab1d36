#pragma once

#include "models/trifusion/part_scorer.h"
#include "models/trifusion/recent_groups.h"

namespace weir {

/// Scores a stream, for the mean and the maximum. A flow's neighbours are the flows before it, in this call
/// or an earlier one, so its score does not depend on how the stream was cut. The flows need their
/// identities.
class RunningScorer : public PartScorer {
 public:
  /// It remembers at most `groups` sources, destinations and pairs.
  RunningScorer(const Detector& detector, const TriFusion& model, Index groups = 32768);

 private:
  void encode(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) override;

  /// The summary of each flow's neighbours in a layer's input `x`. Each flow then joins its groups.
  Tensor summarize(std::size_t layer, const Tensor& x, std::span<const BySide<RecentGroups::Place>> places);

  RecentGroups groups_;
  std::vector<std::vector<double>> totals_;  // for each layer, [groups, its input's width]: sums or maxima
};

}  // namespace weir
