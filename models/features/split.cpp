#include "models/features/split.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "engine/error.h"
#include "models/features/classes.h"
#include "models/features/row_hashes.h"

namespace weir {
namespace {

constexpr Index kMostBlocks = 10;
constexpr Index kFewestBlockRows = 200;

void check(const SplitOptions& options) {
  require<UsageError>(options.folds == 0 || options.folds >= 2,
                      "cross-validation needs at least 2 folds, not ", options.folds);
  const Index folds = std::max<Index>(options.folds, 1);
  require<UsageError>(options.fold >= 0 && options.fold < folds, "the fold must be from 0 to ", folds - 1,
                      ", not ", options.fold);
  const double test = options.folds > 0 ? 1.0 / options.folds : options.test;
  require<UsageError>(options.validation >= 0 && test >= 0 && options.validation + test < 1,
                      "the validation and test shares (", options.validation, " and ", test,
                      ") must not be negative, and must leave something to train on");
}

void append(std::vector<Index>& part, std::span<const Index> rows) {
  part.insert(part.end(), rows.begin(), rows.end());
}

/// The test rows are the block's end, or its fold. The validation rows are the end of the rest.
void split_block(std::span<const Index> block, const SplitOptions& options, Split& split) {
  const Index size = std::ssize(block);
  Index test_begin = size - std::llround(options.test * size);
  Index test_end = size;
  if (options.folds > 0) {
    test_begin = size * options.fold / options.folds;
    test_end = size * (options.fold + 1) / options.folds;
  }
  if (test_end - test_begin == size) ++test_begin;
  append(split.test, block.subspan(test_begin, test_end - test_begin));

  std::vector<Index> rest;
  append(rest, block.first(test_begin));
  append(rest, block.subspan(test_end));
  const Index training = std::max<Index>(std::ssize(rest) - std::llround(options.validation * size), 1);
  append(split.training, std::span(rest).first(training));
  append(split.validation, std::span(rest).subspan(training));
}

void sort_rows(std::vector<Index>& rows, const std::vector<double>& times) {
  std::ranges::sort(rows, {}, [&](Index row) { return std::pair(times.empty() ? 0 : times[row], row); });
}

}  // namespace

Split split_flows(const io::FlowTable& table, const SplitOptions& options, RandomKey key) {
  check(options);
  const Classes classes = Classes::for_training(table);
  const std::vector<std::int32_t> labels = classes.label_rows(table);

  std::vector<Index> labelled;
  for (Index row = 0; row < table.rows; ++row) {
    if (labels[row] != kNone) labelled.push_back(row);
  }
  if (options.dedupe) labelled = distinct_rows(table, labelled);
  std::vector<std::vector<Index>> members(classes.size());
  for (const Index row : labelled) members[labels[row]].push_back(row);

  Split split;
  for (Index label = 0; label < classes.size(); ++label) {
    std::vector<Index>& rows = members[label];
    require(!rows.empty(), "dropping duplicates leaves no flow of the class '", classes.names[label], "'");
    const Index size = std::ssize(rows);
    Index blocks = 1;
    if (table.times.empty()) {
      shuffle(std::span(rows), key.fork(classes.names[label]));
    } else {
      sort_rows(rows, table.times);
      blocks = std::clamp<Index>(size / kFewestBlockRows, 1, kMostBlocks);
    }
    for (Index block = 0; block < blocks; ++block) {
      split_block({rows.begin() + size * block / blocks, rows.begin() + size * (block + 1) / blocks}, options,
                  split);
    }
  }
  for (std::vector<Index>* part : {&split.training, &split.validation, &split.test}) {
    sort_rows(*part, table.times);
  }
  return split;
}

}  // namespace weir
