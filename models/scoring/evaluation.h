#pragma once

#include "models/scoring/scorer.h"
#include "models/training/metrics.h"

namespace weir {

/// How many attacks are still caught when each is alone in a window of benign flows.
struct LoneAttacks {
  Index flows = 0;
  double recall = 0;
};

/// A detector's scores on labelled flows, with checks on what they rest on.
struct Evaluation {
  Metrics metrics;   ///< with the flows in the order given
  Metrics shuffled;  ///< with other flows around each: a fall shows that the order gave labels away
  std::optional<Metrics> unseen;            ///< on the flows whose features never occur in training
  std::optional<LoneAttacks> lone_attacks;  ///< for flows with times, whose attacks come in bursts
  std::vector<std::string> new_classes;     ///< that these flows have and training never saw
  std::vector<std::string> notes;
};

Metrics measure(const EncodedFlows& flows, std::span<const Index> rows, const Scores& scores);

/// `training_hashes` are the `row_hashes` of the training flows, if they are known. `see` gets the scores in
/// the order given.
Evaluation evaluate(const Detector& detector, const EncodedFlows& flows, std::span<const Index> rows,
                    std::span<const std::uint64_t> training_hashes,
                    const std::function<void(const Scores&)>& see = {});

/// One JSON object, as `weir-eval --json` prints it.
std::string to_json(const Evaluation& evaluation);

/// Lines for a terminal.
std::string to_table(const Evaluation& evaluation);

}  // namespace weir
