#pragma once

#include "models/study/study.h"
#include "models/training/run.h"

namespace weir::study {

/// A hash of the bytes of these files and folders, whatever their names and dates.
std::string fingerprint(std::span<const std::string> paths);

/// About a `share` of the rows of each class, and at least one, in their order.
io::FlowTable sample_flows(const io::FlowTable& table, double share, RandomKey key);

/// A study's datasets. Each is read when it is first needed, and kept until it is dropped.
class Datasets {
 public:
  struct Flows {
    io::FlowTable table;
    std::vector<std::string> leaks;
  };

  /// `rows`, if not 0, is about how many of each are kept.
  Datasets(const std::vector<Dataset>& datasets, io::ReadOptions reading, Index rows, NoteListener note);

  /// Both fail if the files are missing. A read that failed is not tried again.
  const std::string& fingerprint_of(const std::string& name);
  const Flows& read(const std::string& name, const std::string& trained_columns = {});

  void drop(const std::string& name) { sources_.at(name).flows.clear(); }

 private:
  struct Source {
    std::vector<std::string> paths;
    std::string fingerprint;
    std::map<std::string, Flows> flows;  // by the columns that they were read with
    std::map<std::string, std::string> failures;
  };

  std::map<std::string, Source> sources_;
  io::ReadOptions reading_;
  Index rows_;
  NoteListener note_;
};

}  // namespace weir::study
