#pragma once

#include "engine/step_graph.h"
#include "models/detector.h"

namespace weir {

/// Gives flows their class probabilities, a batch at a time.
class Scorer {
 public:
  /// Its batches are no larger than `expected_flows` needs.
  Scorer(const Detector& detector, Index expected_flows);

  /// [rows, the detector's classes]. The rows are cut into windows in the order given.
  std::vector<float> probabilities(const EncodedFlows& flows, std::span<const Index> rows);

 private:
  const Detector& detector_;
  FlowBatch batch_;
  Tensor probabilities_;
  StepGraph step_;
  bool checked_ = false;
};

}  // namespace weir
