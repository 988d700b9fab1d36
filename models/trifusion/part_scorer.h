#pragma once

#include "models/scoring/scorer.h"
#include "models/trifusion/trifusion.h"

namespace weir {

/// Scores flows with TriFusion a part at a time: no layer's output is ever held for all flows. On its own it
/// serves a model without graph layers. A subclass says what a flow's neighbours are.
class PartScorer : public Scorer {
 public:
  /// A `part_size` of 0 suits the device.
  PartScorer(const Detector& detector, const TriFusion& model, Index part_size = 0);

 protected:
  /// Takes some flows' places among the rows, their code, and the graph encoder's output for them.
  using Judge =
      std::function<void(std::span<const Index> places, const Tensor& code, const Tensor& structure)>;

  /// Hands each of the rows to `judge` once.
  virtual void encode(const EncodedFlows& flows, std::span<const Index> rows, const Judge& judge);

  Tensor code(const EncodedFlows& flows, std::span<const Index> rows, std::span<const Index> places) const;

  const TriFusion& model() const { return model_; }
  Index part_size() const { return part_size_; }

 private:
  void fill(const EncodedFlows& flows, std::span<const Index> rows, Scores& scores) final;

  const TriFusion& model_;
  Index part_size_;
};

}  // namespace weir
