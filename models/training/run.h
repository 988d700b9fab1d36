#pragma once

#include <filesystem>

#include "models/scoring/calibration.h"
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

// The steps that training, scoring and studies share.

/// Puts the data's name before an error that is about its content.
auto about(std::span<const std::string> data, const auto& action) {
  try {
    return action();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail(data.front(), ": ", error.what());
  }
}

/// Unless `partly` is set, every flow needs a label.
io::FlowTable read_labelled(std::span<const std::string> data, const io::ReadOptions& reading,
                            const NoteListener& note, bool partly = false);
EncodedFlows read_for(const Detector& detector, std::span<const std::string> data,
                      const io::ReadOptions& reading, const NoteListener& note);
void write_hashes(const std::filesystem::path& path, std::span<const std::uint64_t> hashes);
Prompts prompts_for(const Recipe& recipe, const RunOptions& options);

/// Loads the encoder only when it is called. `options` must outlive it.
Embedder embedder(const RunOptions& options);

/// A run's detector, with the prompts of `options`. `run` is its folder, or the model file alone.
Detector open_run(const std::filesystem::path& run, const RunOptions& options);

/// Scores labelled files with that detector.
Evaluation evaluate_run(const std::filesystem::path& run, std::span<const std::string> data,
                        const RunOptions& options, const NoteListener& note);

/// Writes that detector to a new folder, with the threshold that `calibrate` sets on these files.
Calibration calibrate_run(const std::filesystem::path& run, std::span<const std::string> data, double rate,
                          const std::filesystem::path& out, const RunOptions& options,
                          const NoteListener& note);

}  // namespace weir
