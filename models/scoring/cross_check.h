#pragma once

#include "models/detector.h"

namespace weir {

/// A named result of one batch.
struct Result {
  std::string name;
  Tensor value;
};

/// It must keep to the rules of a `StepGraph`.
using BatchWork = std::function<std::vector<Result>(Detector&, const FlowBatch&)>;

/// Does nothing on the CPU. On a GPU it replays `work` on these samples as a CUDA graph, does the same on the
/// CPU, and fails if they disagree. The CUDA kernels have no record on real hardware, so no run trusts them
/// unchecked.
void check_against_cpu(const Detector& detector, const EncodedFlows& flows, std::span<const Sample> samples,
                       Index windows, const BatchWork& work);

/// Fails unless each result is near the one at its place in `expected`. NaN is near nothing.
void require_agreement(const std::vector<Result>& actual, const std::vector<Result>& expected,
                       Precision precision);

}  // namespace weir
