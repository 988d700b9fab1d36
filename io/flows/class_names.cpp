#include "io/flows/class_names.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "engine/error.h"
#include "io/flow_table.h"
#include "io/flows/cells.h"
#include "io/text.h"

namespace weir::io {
namespace {

/// With one space for any run of spaces, dashes and underscores.
std::string loosely(std::string_view label) {
  if (is_number(label)) return std::string(label);
  std::string words;
  for (const char letter : label) {
    const bool gap = letter == ' ' || letter == '-' || letter == '_';
    if (!gap || !words.ends_with(' ')) words += gap ? ' ' : letter;
  }
  return words;
}

/// Labels that only say whether a flow is an attack.
void name_flags(std::vector<std::string>& labels, std::vector<std::string>& notes) {
  const auto is_code = [](const std::string& label) {
    return is_number(label) && label != "0" && label != "1";
  };
  if (std::ranges::any_of(labels, is_code)) return;
  for (const auto& [no, yes] : {std::pair{"0", "1"}, {"false", "true"}, {"no", "yes"}}) {
    if (std::ranges::count(labels, no) + std::ranges::count(labels, yes) == 0) continue;
    notes.push_back(join("took the label ", no, " for benign and ", yes, " for attack"));
    std::ranges::replace(labels, no, kBenign);
    std::ranges::replace(labels, yes, "attack");
  }
}

const Layout::Class* class_of(const std::string& label, const Layout& layout) {
  const std::string words = loosely(label);
  const auto fits = [&](const char* pattern) { return fnmatch(pattern, words.c_str(), 0) == 0; };
  const auto found = std::ranges::find_if(layout.classes, [&](const Layout::Class& each) {
    return each.name == label || std::ranges::any_of(each.labels, fits);
  });
  return found == layout.classes.end() ? nullptr : &*found;
}

/// Of spellings that differ only in their gaps, the first in the alphabet names the class.
void merge_spellings(std::vector<std::string>& labels) {
  std::map<std::string, std::string> first;
  for (const std::string& label : labels) {
    std::string& name = first.try_emplace(loosely(label), label).first->second;
    name = std::min(name, label);
  }
  for (std::string& label : labels) label = first[loosely(label)];
}

}  // namespace

std::string label_name(std::string_view cell, char decimal_mark, const Layout& layout) {
  constexpr std::string_view kNormal[] = {"normal", "normal traffic", "benign traffic", "benigntraffic",
                                          "legitimate"};
  constexpr std::string_view kUnlabelled[] = {"no label", "needmanuallabel", "unlabeled", "unlabelled"};
  std::string name = category_name(cell, decimal_mark);
  const auto is_chosen = [&](const std::string& benign) {
    return name.empty() ? lower_case(benign) == lower_case(cell) && !cell.empty()
                        : category_name(benign, '.') == name;
  };
  if (std::ranges::count(kNormal, loosely(name)) > 0 || std::ranges::any_of(layout.benign, is_chosen))
    return kBenign;
  return std::ranges::count(kUnlabelled, loosely(name)) > 0 ? "" : name;
}

std::vector<std::string> class_names(std::vector<std::string> labels, const Layout& layout,
                                     std::vector<std::string>& notes) {
  name_flags(labels, notes);
  std::vector<std::string> strangers;
  for (std::string& label : labels) {
    if (label.empty() || label == kBenign || label == "attack") continue;
    if (const Layout::Class* known = class_of(label, layout)) {
      label = known->name;
      if (!known->note.empty() && std::ranges::count(notes, known->note) == 0)
        notes.emplace_back(known->note);
    } else if (layout.has_only_these_classes) {
      strangers.push_back(quote(label));
    }
  }
  if (!strangers.empty()) {
    notes.push_back(
        join("labels that ", layout.name, " does not have are classes of their own: ", listed(strangers)));
  }
  merge_spellings(labels);
  return labels;
}

}  // namespace weir::io
