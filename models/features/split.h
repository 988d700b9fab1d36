#pragma once

#include <vector>

#include "engine/base.h"
#include "engine/random.h"
#include "io/flow_table.h"

namespace weir {

struct SplitOptions {
  double validation = 0.15;  ///< share of each class
  double test = 0.15;        ///< share of each class; unused with folds
  Index folds = 0;           ///< 0, or at least 2
  Index fold = 0;            ///< the fold that is the test part, from 0
  bool dedupe = false;       ///< keep only the first of the rows with equal features
};

/// Row numbers. Each part is in time order if the table has times, else in file order.
struct Split {
  std::vector<Index> training;
  std::vector<Index> validation;
  std::vector<Index> test;
};

/// Splits the labelled rows within each class, and leaves training at least one row of each.
///
/// Without times the split is random. With times, a class is cut in time order into up to 10 blocks of at
/// least 200 rows, and each block is split in order. The folds of one key are disjoint.
Split split_flows(const io::FlowTable& table, const SplitOptions& options, RandomKey key);

}  // namespace weir
