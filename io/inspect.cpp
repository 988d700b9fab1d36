#include "io/inspect.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/error.h"
#include "io/leaks.h"
#include "io/row_hash.h"
#include "io/text.h"

namespace weir::io {
namespace {

using Names = std::vector<std::string>;

template <class Column>
Names names_of(const std::vector<Column>& columns) {
  Names names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

/// Each once, though the destination port is a number and a category.
Names feature_names(const FlowTable& table) {
  Names names = names_of(table.numbers);
  for (const CategoryColumn& column : table.categories) {
    if (std::ranges::count(names, column.name) == 0) names.push_back(column.name);
  }
  return names;
}

/// The largest first.
std::vector<std::pair<std::string, Index>> class_sizes(const CategoryColumn& labels) {
  std::vector<std::pair<std::string, Index>> sizes;
  sizes.reserve(labels.values.size());
  for (const std::string& name : labels.values) sizes.emplace_back(name, 0);
  for (const std::int32_t code : labels.codes) {
    if (code != kNone) ++sizes[code].second;
  }
  std::ranges::sort(sizes, {}, [](const auto& size) { return std::pair(-size.second, size.first); });
  return sizes;
}

Index unlabelled_count(const FlowTable& table) {
  return table.labels.codes.empty() ? table.rows : std::ranges::count(table.labels.codes, kNone);
}

Index endpoint_count(const FlowTable& table) {
  return table.rows == 0
             ? 0
             : std::max(std::ranges::max(table.sources), std::ranges::max(table.destinations)) + 1;
}

struct Duplicates {
  Index flows = 0;      ///< with the features of an earlier flow
  Index conflicts = 0;  ///< those of them whose class is not that of the first such flow
};

Duplicates count_duplicates(const FlowTable& table) {
  std::vector<Index> rows(table.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<Index> firsts = first_equal_rows(table, rows);
  const std::vector<std::int32_t>& labels = table.labels.codes;
  const auto is_labelled = [&](Index row) { return !labels.empty() && labels[row] != kNone; };
  Duplicates duplicates;
  for (const Index row : rows) {
    duplicates.flows += firsts[row] != row ? 1 : 0;
    duplicates.conflicts +=
        is_labelled(row) && is_labelled(firsts[row]) && labels[firsts[row]] != labels[row] ? 1 : 0;
  }
  return duplicates;
}

std::string json_list(Names items) {
  for (std::string& item : items) item = json_string(item);
  return join("[", listed(items), "]");
}

}  // namespace

std::string summary_json(const FlowTable& table) {
  Names classes;
  for (const auto& [name, size] : class_sizes(table.labels))
    classes.push_back(join(json_string(name), ": ", size));
  Names leaks;
  for (const Leak& leak : find_leaks(table)) {
    leaks.push_back(fmt::format(R"({{"kind": {}, "subject": {}, "text": {}}})", json_string(leak.kind),
                                json_string(leak.subject), json_string(leak.text)));
  }
  const Duplicates duplicates = count_duplicates(table);
  return fmt::format(R"({{
  "layout": {},
  "rows": {},
  "features": {},
  "categories": {},
  "classes": {{{}}},
  "unlabelled": {},
  "endpoints": {},
  "addresses": {},
  "times": {},
  "repairs": {},
  "skipped": {},
  "duplicates": {},
  "conflicts": {},
  "leaks": [{}]
}}
)",
                     json_string(table.layout), table.rows, json_list(feature_names(table)),
                     json_list(names_of(table.categories)), listed(classes), unlabelled_count(table),
                     endpoint_count(table), table.has_addresses, !table.times.empty(), table.repairs,
                     table.skipped, duplicates.flows, duplicates.conflicts, listed(leaks));
}

std::string summary_text(const FlowTable& table) {
  std::string text;
  const auto add = [&](std::string_view name, const auto& value) {
    text += fmt::format("{:11}{}\n", name, value);
  };
  add("layout", table.layout);
  add("flows", table.rows);
  add("features", join(feature_names(table).size(), table.categories.empty() ? "" : ", with the categories ",
                       listed(names_of(table.categories))));
  add("endpoints", join(endpoint_count(table),
                        table.has_addresses ? " addresses" : ", with features in place of addresses"));
  add("times", table.times.empty() ? "no" : "yes");
  add("repairs", table.repairs);
  add("skipped", table.skipped);
  const Duplicates duplicates = count_duplicates(table);
  add("duplicates", join(duplicates.flows, duplicates.conflicts == 0
                                               ? ""
                                               : join(", of which ", duplicates.conflicts,
                                                      " have another class than the first of their kind")));
  add("classes",
      table.labels.codes.empty() ? "none: the flows have no labels" : to_text(table.labels.values.size()));
  auto sizes = class_sizes(table.labels);
  if (!sizes.empty() && unlabelled_count(table) > 0)
    sizes.emplace_back("(no label)", unlabelled_count(table));
  for (const auto& [name, size] : sizes) {
    const double percent = 100.0 * static_cast<double>(size) / static_cast<double>(table.rows);
    text += fmt::format("{:>10} {:6.2f}%  {}\n", size, percent, name);
  }
  for (const Leak& leak : find_leaks(table)) add("leak?", leak.text);
  return text;
}

}  // namespace weir::io
