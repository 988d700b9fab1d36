#pragma once

#include "models/training/run.h"

// What a run and a study both do between reading the flows and training on them.

namespace weir {

/// How a class's flows are split.
struct ClassParts {
  std::string name;
  Index training, validation, held_out;
};

std::vector<std::string> leak_notes(const io::FlowTable& table);
std::vector<ClassParts> count_parts(const Classes& classes, const io::FlowTable& table, const Split& split);

/// Untrained, with the encoding and classes of the table's training part. With an `earlier` detector it has
/// that one's encoding and weights, and the classes of both.
Detector new_detector(const Recipe& recipe, const io::FlowTable& table, const Split& split,
                      const RunOptions& options, const Embedder& embed, const Detector* earlier = nullptr);

}  // namespace weir
