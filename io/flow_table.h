#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base.h"

namespace weir::io {

/// The name of the normal class in every dataset.
inline constexpr const char* kBenign = "benign";

/// A number per flow, as its signed `log1p`: that keeps 2.8e47 within fp32. Missing and infinite cells are
/// NaN.
struct NumberColumn {
  std::string name;  ///< lower case
  std::vector<float> values;
};

/// A category per flow, as a position in `values`. `7` and `7.0` are one value.
struct CategoryColumn {
  std::string name;  ///< lower case
  std::vector<std::int32_t> codes;
  std::vector<std::string> values;
};

/// Flows in input order, by column. Only `numbers` and `categories` are features.
struct FlowTable {
  std::string layout;  ///< such as "nsl-kdd"
  Index rows = 0;

  std::vector<NumberColumn> numbers;
  std::vector<CategoryColumn> categories;  ///< the destination port is here and in `numbers`

  /// Endpoints, numbered together by first appearance, so that renaming hosts changes nothing.
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> destinations;

  /// What weighs a graph's edges: `log1p` of the bytes both ways, `log1p` of the seconds, and a number for
  /// the protocol. All are finite and not negative.
  std::vector<float> bytes;
  std::vector<float> durations;
  std::vector<std::int32_t> protocols;

  std::vector<double> times;  ///< seconds; empty if the input has none
  CategoryColumn labels;      ///< lower-case class names; no codes if the input has no labels

  std::vector<std::string> notes;  ///< what the reader repaired or skipped, one line each, for the user
  Index repairs = 0;  ///< cells that were empty, infinite or absurdly large, and count as missing
  Index skipped = 0;  ///< lines that hold no flow: titles, empty rows and repeated headers
};

}  // namespace weir::io
