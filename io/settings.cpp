#include "io/settings.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "engine/error.h"
#include "io/files.h"
#include "io/text.h"

namespace weir::io {
namespace {

void flatten(const toml::table& table, const std::string& prefix, const std::string& path,
             Settings& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = join(prefix, name.str());
    if (const auto* inner = node.as_table()) {
      flatten(*inner, key + ".", path, settings);
    } else if (const auto* text = node.as_string()) {
      settings.set(key, text->get());
    } else if (const auto* whole = node.as_integer()) {
      settings.set(key, to_text(whole->get()));
    } else if (const auto* number = node.as_floating_point()) {
      settings.set(key, to_text(number->get()));
    } else if (const auto* truth = node.as_boolean()) {
      settings.set(key, truth->get() ? "true" : "false");
    } else {
      fail<UsageError>(path, ", line ", node.source().begin.line, ": the setting ", quote(key),
                       " must be one number, word or truth value");
    }
  }
}

/// How many letters must be added, removed or changed to make one text of the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t best = std::min({row[at] + 1, row[at - 1] + 1, diagonal + (letter != to[at - 1])});
      diagonal = std::exchange(row[at], best);
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

[[noreturn]] void fail_value(const std::string& key, std::string_view value, std::string_view allowed) {
  fail<UsageError>("the setting ", key, " cannot be ", quote(value), ": it must be ", allowed);
}

}  // namespace

void Settings::load(const std::filesystem::path& toml_file) {
  try {
    flatten(toml::parse(read_file(toml_file)), "", toml_file.native(), *this);
  } catch (const toml::parse_error& error) {
    fail<UsageError>(toml_file.native(), ", line ", error.source().begin.line, ": ", error.description());
  }
}

void Settings::assign(std::string_view key_equals_value) {
  const std::size_t equals = key_equals_value.find('=');
  const std::string key(trim(key_equals_value.substr(0, equals)));
  require<UsageError>(equals != std::string_view::npos && !key.empty(),
                      "a setting is written KEY=VALUE, not ", quote(key_equals_value));
  set(key, std::string(trim(key_equals_value.substr(equals + 1))));
}

template <class T>
void Settings::read_number(const std::string& key, T& value, Range<T> range, std::string_view help) {
  const std::string allowed =
      fmt::format("a {}number from {} to {}", std::is_integral_v<T> ? "whole " : "", range.low, range.high);
  if (const auto found = given_.find(key); found != given_.end()) {
    const std::string& text = found->second;
    T parsed{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parsed);
    const bool in_range = range.low <= parsed && parsed <= range.high;  // false for NaN
    if (error != std::errc() || end != text.data() + text.size() || !in_range) fail_value(key, text, allowed);
    value = parsed;
  }
  // fmt gives the shortest digits that read back as the same number.
  known_[key] = {fmt::format("{}", value), allowed, std::string(help)};
}

void Settings::read(const std::string& key, Index& value, Range<Index> range, std::string_view help) {
  read_number(key, value, range, help);
}

void Settings::read(const std::string& key, float& value, Range<float> range, std::string_view help) {
  read_number(key, value, range, help);
}

void Settings::read(const std::string& key, double& value, Range<double> range, std::string_view help) {
  read_number(key, value, range, help);
}

void Settings::read(const std::string& key, bool& value, std::string_view help) {
  constexpr std::string_view kNames[] = {"false", "true"};
  value = choose(key, value ? 1 : 0, kNames, help) == 1;
}

void Settings::read(const std::string& key, std::string& value, std::string_view help) {
  if (const auto found = given_.find(key); found != given_.end()) value = found->second;
  known_[key] = {value, "text", std::string(help)};
}

std::size_t Settings::choose(const std::string& key, std::size_t current,
                             std::span<const std::string_view> names, std::string_view help) {
  const std::string allowed = "one of " + listed(names);
  if (const auto found = given_.find(key); found != given_.end()) {
    current = std::ranges::find(names, lower_case(found->second), lower_case) - names.begin();
    if (current == names.size()) fail_value(key, found->second, allowed);
  }
  require(current < names.size(), "the default of the setting ", key, " is not ", allowed);
  known_[key] = {std::string(names[current]), allowed, std::string(help)};
  return current;
}

void Settings::reject_unknown() const {
  for (const auto& given : given_) {
    const std::string& key = given.first;
    if (known_.contains(key)) continue;
    require<UsageError>(!known_.empty(), "unknown setting ", quote(key), "; there are none to set");
    // A right name in the wrong table is nearer than any misspelling.
    const auto nearest = std::ranges::min_element(known_, {}, [&](const auto& known) {
      return std::pair(edit_distance(last_part(key), last_part(known.first)),
                       edit_distance(key, known.first));
    });
    fail<UsageError>("unknown setting ", quote(key), "; the nearest is ", nearest->first);
  }
}

Settings::Values Settings::effective() const {
  Values values;
  for (const auto& [key, known] : known_) values[key] = known.value;
  return values;
}

std::string Settings::help() const {
  std::size_t width = 0;
  for (const auto& [key, known] : known_) width = std::max(width, key.size() + 1 + known.value.size());
  std::string text;
  for (const auto& [key, known] : known_) {
    text += fmt::format("  {:{}}  {} ({})\n", key + "=" + known.value, width, known.help, known.allowed);
  }
  return text;
}

}  // namespace weir::io
