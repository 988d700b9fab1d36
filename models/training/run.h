#pragma once

#include <filesystem>

#include "io/read_flows.h"
#include "models/scoring/evaluation.h"
#include "models/training/trainer.h"

// A *run* is a folder that holds a trained detector, its scores and its report.

namespace weir {

/// Takes a line for the user, such as what a reader repaired.
using NoteListener = std::function<void(std::string_view)>;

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

  const Evaluation& test() const { return on_test_data ? *on_test_data : held_out; }
};

/// Reads the data, trains, evaluates and writes the folder. Whatever can be refused is refused before
/// training.
RunResult train_run(const RunPlan& plan, const NoteListener& note, const ProgressListener& progress);

/// Scores labelled files with a run's detector. `run` is its folder, or the model file alone.
Evaluation evaluate_run(const std::filesystem::path& run, std::span<const std::string> data,
                        const RunOptions& options, const NoteListener& note);

}  // namespace weir
