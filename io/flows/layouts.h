#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace weir::io {

/// What a feature column becomes.
enum class Role : std::uint8_t {
  kNumber,
  kWord,  ///< a category
  kCode,  ///< a category that is written as a small number
  kPort,  ///< a number and a category
};

constexpr bool gives_number(Role role) { return role == Role::kNumber || role == Role::kPort; }
constexpr bool gives_category(Role role) { return role != Role::kNumber; }

/// The columns of one family of flow files, by name.
struct Layout {
  using Names = std::vector<std::string_view>;

  struct Feature {
    std::string_view name;
    Role role = Role::kNumber;
  };

  struct Endpoint {
    std::string_view address;
    Names stand_in;  ///< the features that name the endpoint in a file without addresses
  };

  /// A form without a header: the features in their order, and then `tail`.
  struct Headerless {
    Names tail;
    bool ends_in_number = false;  ///< tells two forms of one width apart
    std::string_view note;
  };

  struct Class {
    std::string_view name;
    Names labels;
  };

  std::string_view name;
  std::vector<Feature> features;  ///< a file must have them all
  Names labels;                   ///< the first that a file has holds its classes
  Names ignored;                  ///< known to be no features, so worth no note

  Endpoint source;
  Endpoint destination;
  Names bytes;
  std::string_view duration;
  double seconds_per_unit = 1;
  std::string_view protocol;

  std::vector<Headerless> headerless;  ///< the first that fits is taken
  std::vector<Class> classes;          ///< empty if labels are classes as they stand
};

/// Every layout that the reader recognises.
std::span<const Layout> layouts();

}  // namespace weir::io
