#pragma once

#include "models/scoring/scorer.h"
#include "models/trifusion/trifusion.h"

namespace weir {

/// Scores flows on the exact graph of all of them, a part at a time: no layer's output is ever held for all
/// flows.
class WholeGraphScorer : public Scorer {
 public:
  /// A `part_size` of 0 suits the device.
  WholeGraphScorer(const Detector& detector, const TriFusion& model, Index part_size = 0);

 private:
  /// Takes some flows' places among the rows, their code, and the graph encoder's output for them.
  using Judge =
      std::function<void(std::span<const Index> places, const Tensor& code, const Tensor& structure)>;

  void fill(const EncodedFlows& flows, std::span<const Index> rows, Scores& scores) override;
  void encode_in_passes(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) const;
  void encode_from_samples(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge) const;
  Tensor code(const EncodedFlows& flows, std::span<const Index> rows, std::span<const Index> places) const;

  const TriFusion& model_;
  Index part_size_;
};

}  // namespace weir
