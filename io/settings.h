#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/base.h"

namespace weir::io {

/// Both ends are allowed.
template <class T>
struct Range {
  T low;
  T high;
};

template <class T>
struct Choice {
  std::string_view name;
  T value;
};

/// Text values by key, which option structs read themselves from:
///
///     settings.read("window", options.window, {1, 4096}, "flows per window");
///     settings.read("order", options.order, {{"dealt", Order::kDealt}, {"file", Order::kFile}}, "...");
///
/// A key that was not given leaves the default in place. A bad value is a `UsageError`.
class Settings {
 public:
  using Values = std::map<std::string, std::string>;

  Settings() = default;
  explicit Settings(Values given) : given_(std::move(given)) {}

  /// Ways to give values. A later value replaces an earlier one.
  void load(const std::filesystem::path& toml_file);  ///< nested tables become dotted keys
  void assign(std::string_view key_equals_value);
  void set(const std::string& key, std::string value) { given_[key] = std::move(value); }

  const Values& given() const { return given_; }

  void read(const std::string& key, Index& value, Range<Index> range, std::string_view help);
  void read(const std::string& key, float& value, Range<float> range, std::string_view help);
  void read(const std::string& key, double& value, Range<double> range, std::string_view help);
  void read(const std::string& key, bool& value, std::string_view help);
  void read(const std::string& key, std::string& value, std::string_view help);

  template <class T>
    requires std::is_enum_v<T>
  void read(const std::string& key, T& value, std::initializer_list<Choice<std::type_identity_t<T>>> choices,
            std::string_view help) {
    std::vector<std::string_view> names;
    std::size_t current = choices.size();
    for (const Choice<T>& choice : choices) {
      if (choice.value == value) current = names.size();
      names.push_back(choice.name);
    }
    value = choices.begin()[choose(key, current, names, help)].value;
  }

  /// Throws a `UsageError` if a key was given that nothing has read.
  void reject_unknown() const;

  /// The value of every key read so far, defaults included. `Settings(effective())` reads back the same bits.
  Values effective() const;

  /// A line for every key read so far: its value, its meaning and what it allows.
  std::string help() const;

 private:
  struct Known {
    std::string value;
    std::string allowed;
    std::string help;
  };

  template <class T>
  void read_number(const std::string& key, T& value, Range<T> range, std::string_view help);
  std::size_t choose(const std::string& key, std::size_t current, std::span<const std::string_view> names,
                     std::string_view help);

  Values given_;
  std::map<std::string, Known> known_;
};

}  // namespace weir::io
