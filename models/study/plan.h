#pragma once

#include "models/recipe.h"
#include "models/study/study.h"

namespace weir::study {

/// What the command line changes in a study.
struct Changes {
  std::string data_folder;            ///< that the study's paths start from
  std::vector<std::string> datasets;  ///< NAME=PATH; the name * stands for all
  std::vector<std::string> only;      ///< names of variants, and of training datasets
  Values settings;                    ///< for every model that has them, but not where a grid varies them
  Index seeds = 0;                    ///< if not 0, the seeds from 0 up to this
  Index sample = 0;
  Index rows = 0;  ///< if not 0, about how many of each dataset are kept
};

/// One training.
struct Cell {
  Recipe recipe;
  Index task;
  std::string name;  ///< for messages
};

/// A line of the tables: a variant, at one point of its grid.
struct Row {
  std::string name;
  std::string model;
  Index variant;
  std::vector<std::string> point;         ///< a value for each axis
  Claims claims;                          ///< by column
  std::vector<std::vector<Index>> cells;  ///< [tasks, seeds x folds]; rows with equal recipes share cells
};

/// What is scored: a task's held-out split, or one of its test sets.
struct Column {
  std::string name;
  Index task;
  Index test;  ///< 0 for a held-out split
};

struct Plan {
  Study study;  ///< with the changes made, and only the tasks that are wanted
  Index rows_kept = 0;
  std::vector<Row> rows;
  std::vector<Column> columns;
  std::vector<Cell> cells;           ///< task by task; their order depends on neither data nor results
  std::vector<std::string> changes;  ///< those that bear on the figures, in words
};

/// It checks every recipe, and touches no data. A fault is a `UsageError`.
Plan plan_study(Study study, const Changes& changes);

/// "key=value", with spaces between.
std::string assignments(const Values& settings);

}  // namespace weir::study
