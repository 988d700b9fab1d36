#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "models/study/measures.h"

namespace weir::study {

/// A detector on one column's flows.
struct Scored {
  Measured measured;
  Measured guess;       ///< always naming the larger class
  std::string figures;  ///< a fragment of a report; only a row's first seed and fold have one
};

struct CellResult {
  std::vector<Scored> tests;
  std::string machine;
  std::map<std::string, std::vector<std::string>> findings;  ///< what the data check said, by dataset
};

/// A cell is finished, has failed, or neither.
struct Outcome {
  std::optional<CellResult> result;
  std::string failure;
};

/// A folder with a file for each cell that has been tried. Several programs may share it.
///
/// A cell is known by its *identity*: a text of all that its result depends on.
class Results {
 public:
  /// Refuses a folder that holds anything but a study.
  explicit Results(const std::filesystem::path& study_folder);

  /// A damaged file counts as none.
  Outcome load(const std::string& identity) const;
  void save(const std::string& identity, const Outcome& outcome) const;

 private:
  std::filesystem::path path_of(const std::string& identity) const;

  std::filesystem::path folder_;
};

}  // namespace weir::study
