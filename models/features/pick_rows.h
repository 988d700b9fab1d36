#pragma once

#include <span>
#include <vector>

#include "engine/base.h"

namespace weir {

/// These rows of a column. A column that is absent stays empty.
template <class T>
std::vector<T> pick_rows(const std::vector<T>& column, std::span<const Index> rows) {
  std::vector<T> picked(column.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < picked.size(); ++i) picked[i] = column[rows[i]];
  return picked;
}

}  // namespace weir
