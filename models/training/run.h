#pragma once

#include <filesystem>

#include "models/scoring/detection.h"
#include "models/scoring/evaluation.h"
#include "models/training/trainer.h"

// A *run* is a folder that holds a trained detector, its scores and its report.

namespace weir {

/// What training and scoring both need to know, besides their data.
struct RunOptions {
  Placement placement;
  io::ReadOptions reading;
  std::string text_model;  ///< a folder; empty for the default model
  std::string prompts;     ///< a TOML file, optional
};

struct RunPlan : RunOptions {
  Recipe recipe;
  std::vector<std::string> data;
  std::vector<std::string> test_data;  ///< optional
  std::filesystem::path folder;        ///< must be new or empty
};

struct RunResult {
  History history;
  Evaluation held_out;
  std::optional<Evaluation> on_test_data;
  std::vector<std::string> notes;  ///< on the data
  std::vector<std::string> leaks;  ///< signs that the training data gives its labels away

  const Evaluation& test() const { return on_test_data ? *on_test_data : held_out; }
};

/// Reads the data, trains, evaluates and writes the folder. Whatever can be refused is refused before
/// training.
RunResult train_run(const RunPlan& plan, const NoteListener& note, const ProgressListener& progress);

/// A run's detector, with the prompts of `options`. `run` is its folder, or the model file alone.
Detector open_run(const std::filesystem::path& run, const RunOptions& options);

/// Scores labelled files with that detector.
Evaluation evaluate_run(const std::filesystem::path& run, std::span<const std::string> data,
                        const RunOptions& options, const NoteListener& note);

}  // namespace weir
