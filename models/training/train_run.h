#pragma once

#include "models/insight/insights.h"
#include "models/training/contrast.h"
#include "models/training/preparation.h"

namespace weir {

struct RunPlan : RunOptions {
  std::string model;
  io::Settings::Values settings;  ///< those that are not left to their defaults
  std::vector<std::string> data;
  std::vector<std::string> test_data;  ///< optional
  std::vector<std::string> baseline;   ///< optional: benign flows, which take the place of labels
  std::filesystem::path from;          ///< optional: a run to fine-tune
  std::filesystem::path folder;        ///< must be new or empty, unless it is resumed
  bool resume = false;
  std::optional<Index> save_seconds;  ///< between checkpoints
};

struct RunResult {
  Recipe recipe;
  std::optional<Contrast> contrast;  ///< if a baseline gave the labels
  History history;
  Evaluation held_out;
  std::optional<Evaluation> on_test_data;
  std::vector<std::string> notes;  ///< on the data
  std::vector<std::string> leaks;  ///< signs that the training data gives its labels away
  std::vector<ClassParts> parts;
  Insights insights;  ///< on the flows of `test`

  const Evaluation& test() const { return on_test_data ? *on_test_data : held_out; }
};

/// Reads the data, trains, evaluates and writes the folder. Whatever can be refused is refused before
/// training. It gives nothing if it was to resume a run that has already finished.
std::optional<RunResult> train_run(const RunPlan& plan, const NoteListener& note,
                                   const ProgressListener& progress);

}  // namespace weir
