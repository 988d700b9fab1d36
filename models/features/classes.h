#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base.h"
#include "io/flow_table.h"

namespace weir {

/// Class names by class number.
struct Classes {
  std::vector<std::string> names;

  /// The table's classes: benign first, the rest alphabetical. Fails unless there are at least two.
  static Classes for_training(const io::FlowTable& table);

  /// These classes, followed by those of the table's that are not among them.
  Classes extended_by(const io::FlowTable& table) const;

  /// The class number of each row; kNone where it has no label, or one that is not in the list.
  std::vector<std::int32_t> label_rows(const io::FlowTable& table) const;

  /// How many of these labelled rows each class has.
  std::vector<Index> count_rows(const io::FlowTable& table, std::span<const Index> rows) const;

  Index size() const { return std::ssize(names); }
  Index find(std::string_view name) const;            ///< kNone if absent
  Index benign() const { return find(io::kBenign); }  ///< kNone if absent
};

/// The loss weight of each class: `count^power`, scaled to a mean of 1 over flows; 0 for an empty class.
std::vector<float> class_weights(std::span<const Index> counts, double power = -0.25);

}  // namespace weir
