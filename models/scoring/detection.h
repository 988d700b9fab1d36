#pragma once

#include <chrono>

#include "io/flow_stream.h"
#include "io/verdicts.h"
#include "models/scoring/scorer.h"

namespace weir {

/// Takes a line for the user, such as what a reader repaired.
using NoteListener = std::function<void(std::string_view)>;

/// Encodes flows that were read from `data`, and names that if they lack a feature.
EncodedFlows encode_from(std::span<const std::string> data, const Detector& detector, io::FlowTable table);

/// The same, with a note if they lie far outside the training data.
EncodedFlows encode_for_scoring(std::span<const std::string> data, const Detector& detector,
                                io::FlowTable table, const NoteListener& note);

/// Reads files, passes on the reader's notes, and does that.
EncodedFlows read_for_scoring(std::span<const std::string> data, const Detector& detector,
                              const io::ReadOptions& reading, const NoteListener& note);

struct DetectOptions {
  io::ReadOptions reading;
  io::VerdictOptions writing;
  bool summary = false;  ///< whether to write groups of alerts, and no single flows

  // For a stream:
  std::chrono::milliseconds wait{10};       ///< how long a flow may wait for its window to fill
  std::chrono::seconds period{60};          ///< how often a summary is written
  const std::atomic<bool>* stop = nullptr;  ///< as in `io::StreamOptions`
};

/// Writes the verdicts that `evaluate` measures on these files. If one cannot be read, it writes nothing.
void detect_in_files(const Detector& detector, std::span<const std::string> data,
                     const DetectOptions& options, std::ostream& out, const NoteListener& note);

/// Writes verdicts as the flows come, in memory that does not grow. A bad line is only a note.
void detect_in_stream(const Detector& detector, std::span<const std::string> data,
                      const DetectOptions& options, std::ostream& out, const NoteListener& note);

/// Writes the `count` flows that are most worth labelling, as a flow file with empty labels.
void list_uncertain(const Detector& detector, std::span<const std::string> data, Index count,
                    const DetectOptions& options, std::ostream& out, const NoteListener& note);

}  // namespace weir
