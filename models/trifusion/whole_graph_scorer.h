#pragma once

#include "models/trifusion/part_scorer.h"

namespace weir {

/// Scores flows on the exact graph of all of them.
class WholeGraphScorer : public PartScorer {
 public:
  using PartScorer::PartScorer;

 private:
  void encode(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) override;
  void encode_in_passes(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) const;
  void encode_from_samples(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) const;
};

}  // namespace weir
