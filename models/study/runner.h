#pragma once

#include "models/study/plan.h"
#include "models/study/results.h"
#include "models/training/run.h"

namespace weir::study {

struct RunnerOptions : RunOptions {
  std::filesystem::path folder;
  std::string flags;  ///< how the call asked to compute and to read, as part of each cell's identity
  Index shard = 0;    ///< this program takes the cells whose number leaves this remainder
  Index shards = 1;
  bool train = true;  ///< false only gathers the results
  bool figures = true;
};

struct Outcomes {
  std::vector<Outcome> cells;  ///< as in the plan, those of other shards included
  Index failures = 0;          ///< in this shard
};

/// Trains the shard's cells that have no result yet. A cell that fails is noted, and tried again next time.
Outcomes run_study(const Plan& plan, const RunnerOptions& options, const NoteListener& note);

}  // namespace weir::study
