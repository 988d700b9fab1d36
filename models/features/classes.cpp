#include "models/features/classes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/error.h"

namespace weir {

Classes Classes::for_training(const io::FlowTable& table) {
  Classes classes = Classes{}.extended_by(table);
  require(classes.size() > 0, "the training data has no labelled flows");
  require(classes.size() > 1, "the training data has only one class, '", classes.names[0],
          "'; training needs at least two");
  return classes;
}

Classes Classes::extended_by(const io::FlowTable& table) const {
  std::vector<bool> occurs(table.labels.values.size());
  for (const std::int32_t code : table.labels.codes) {
    if (code != kNone) occurs[code] = true;
  }
  std::set<std::string> added;
  for (std::size_t code = 0; code < occurs.size(); ++code) {
    if (occurs[code] && find(table.labels.values[code]) == kNone) added.insert(table.labels.values[code]);
  }
  Classes extended = *this;
  if (added.erase(io::kBenign) > 0) extended.names.emplace_back(io::kBenign);
  extended.names.insert(extended.names.end(), added.begin(), added.end());
  return extended;
}

std::vector<std::int32_t> Classes::label_rows(const io::FlowTable& table) const {
  std::vector<std::int32_t> numbers(table.labels.values.size());
  for (std::size_t code = 0; code < numbers.size(); ++code) {
    numbers[code] = static_cast<std::int32_t>(find(table.labels.values[code]));
  }
  std::vector<std::int32_t> labels(table.rows, kNone);
  for (std::size_t row = 0; row < table.labels.codes.size(); ++row) {
    if (const std::int32_t code = table.labels.codes[row]; code != kNone) labels[row] = numbers[code];
  }
  return labels;
}

std::vector<Index> Classes::count_rows(const io::FlowTable& table, std::span<const Index> rows) const {
  const std::vector<std::int32_t> labels = label_rows(table);
  std::vector<Index> counts(size());
  for (const Index row : rows) ++counts.at(labels[row]);
  return counts;
}

Index Classes::find(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? kNone : found - names.begin();
}

std::vector<float> class_weights(std::span<const Index> counts, double power) {
  double flows = 0;
  double total = 0;
  for (const Index count : counts) {
    flows += count;
    if (count > 0) total += count * std::pow(count, power);
  }
  std::vector<float> weights;
  for (const Index count : counts) {
    weights.push_back(count > 0 ? static_cast<float>(std::pow(count, power) * flows / total) : 0);
  }
  return weights;
}

}  // namespace weir
