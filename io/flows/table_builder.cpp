#include "io/flows/table_builder.h"

#include <algorithm>
#include <utility>

#include "io/flows/record.h"

namespace weir::io {
namespace {

using Codes = std::vector<std::int32_t>;

Codes encode_all(const std::vector<std::string>& names, Dictionary& dictionary) {
  Codes codes;
  codes.reserve(names.size());
  for (const std::string& name : names) codes.push_back(dictionary.code(name));
  return codes;
}

void extend(std::vector<float>& values, const std::vector<float>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void extend(Codes& codes, const Codes& more, const Codes& translation) {
  for (const std::int32_t code : more) codes.push_back(translation[code]);
}

std::string class_of(const std::string& label, const Layout& layout) {
  if (label == "normal") return kBenign;
  for (const Layout::Class& group : layout.classes) {
    if (std::ranges::count(group.labels, label) > 0) return std::string(group.name);
  }
  return label;
}

}  // namespace

TableBuilder::TableBuilder(const Layout& layout)
    : layout_(layout), table_(empty_table(layout)), categories_(table_.categories.size()) {}

void TableBuilder::reserve(Index needed, Index expected) {
  if (std::cmp_less_equal(needed, table_.bytes.capacity())) return;
  const Index room = std::max(expected, needed + needed / 4);
  for (NumberColumn& column : table_.numbers) column.values.reserve(room);
  for (CategoryColumn& column : table_.categories) column.codes.reserve(room);
  for (Codes* codes : {&table_.sources, &table_.destinations, &table_.labels.codes}) codes->reserve(room);
  for (std::vector<float>* values : {&table_.bytes, &table_.durations}) values->reserve(room);
}

void TableBuilder::append(const ParsedChunk& chunk) {
  const FlowTable& more = chunk.flows;
  for (std::size_t column = 0; column < more.numbers.size(); ++column) {
    extend(table_.numbers[column].values, more.numbers[column].values);
  }
  for (std::size_t column = 0; column < more.categories.size(); ++column) {
    const CategoryColumn& added = more.categories[column];
    extend(table_.categories[column].codes, added.codes, encode_all(added.values, categories_[column]));
  }
  const Codes endpoints = encode_all(chunk.endpoints, endpoints_);
  extend(table_.sources, more.sources, endpoints);
  extend(table_.destinations, more.destinations, endpoints);
  extend(table_.bytes, more.bytes);
  extend(table_.durations, more.durations);
  extend(table_.labels.codes, more.labels.codes, encode_all(more.labels.values, labels_));
  table_.has_addresses = more.has_addresses && (table_.rows == 0 || table_.has_addresses);
  table_.rows += more.rows;
}

FlowTable TableBuilder::finish() && {
  table_.identities.endpoints = endpoints_.texts();
  for (std::size_t index = 0; index < categories_.size(); ++index) {
    CategoryColumn& column = table_.categories[index];
    column.values = categories_[index].texts();
    if (column.name == column_key(layout_.protocol)) table_.protocols = column.codes;
  }
  if (labels_.size() == 1 && labels_.texts().front().empty()) {
    table_.labels.codes = Codes();
  } else {
    name_classes();
  }
  return std::move(table_);
}

void TableBuilder::name_classes() {
  std::vector<std::string> names = labels_.texts();
  const auto is_flag = [](const std::string& name) { return name == "0" || name == "1"; };
  const auto is_number = [](const std::string& name) { return parse_number(name, '.').has_value(); };
  const Index flags = std::ranges::count_if(names, is_flag);
  const bool binary = flags > 0 && flags == std::ranges::count_if(names, is_number);
  if (binary) table_.notes.emplace_back("took the label 0 for benign and 1 for attack");

  std::vector<std::string> strangers;
  for (std::string& name : names) {
    if (binary && is_flag(name)) {
      name = name == "0" ? kBenign : "attack";
      continue;
    }
    name = class_of(name, layout_);
    if (std::ranges::count(layout_.classes, name, &Layout::Class::name) == 0)
      strangers.push_back(quote(name));
  }
  if (!layout_.classes.empty() && !strangers.empty()) {
    table_.notes.push_back(
        join("labels that ", layout_.name, " does not have are classes of their own: ", listed(strangers)));
  }

  Dictionary classes;
  const Codes translation = encode_all(names, classes);
  for (std::int32_t& code : table_.labels.codes) code = translation[code];
  table_.labels.values = classes.texts();
}

}  // namespace weir::io
