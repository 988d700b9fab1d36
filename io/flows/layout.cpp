#include "io/flows/layout.h"

#include <algorithm>

#include "io/flows/cells.h"
#include "io/text.h"

namespace weir::io {

Name::Name(const char* spellings) {
  for (const std::string_view spelling : split(spellings, '|')) {
    if (keys.empty()) shown = spelling;
    keys.push_back(column_key(spelling));
  }
}

Name::Name(const std::string& column) : shown(column), keys{column_key(column)} {}

bool Name::spells(std::string_view key) const { return std::ranges::find(keys, key) != keys.end(); }

Index Name::find_in(const Columns& columns) const {
  for (const std::string& key : keys) {
    if (const auto found = std::ranges::find(columns, key); found != columns.end())
      return found - columns.begin();
  }
  return kNone;
}

Index Layout::feature(const Name& wanted) const {
  if (wanted.empty()) return kNone;
  const auto found =
      std::ranges::find_if(features, [&](const Feature& each) { return each.name.spells(wanted.keys[0]); });
  return found == features.end() ? kNone : found - features.begin();
}

std::span<const Layout> layouts() {
  static const std::vector<Layout> kLayouts = [] {
    std::vector<Layout> all = dataset_layouts();
    for (Layout& layout : meter_layouts()) all.push_back(std::move(layout));
    return all;
  }();
  return kLayouts;
}

}  // namespace weir::io
