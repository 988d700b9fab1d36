#include "models/features/profile.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "autograd/ops/reduce.h"
#include "autograd/ops/stem.h"
#include "engine/threads.h"

namespace weir {
namespace {

// Most numbers are covered in whole cells of a grid.
constexpr float kCell = 1.0F / 16;
constexpr Index kCellsOnEachSide = 4096;  // the reader keeps no logarithm above 231
constexpr float kReach = 3 * kCell;       // a value within about a quarter of a covered one is near it

constexpr std::size_t kMostValues = 256;
constexpr Index kMostBenignFlows = 2048;

using Stretches = std::vector<std::pair<float, float>>;

/// A number with few values, such as flags or a TTL, is covered value by value. Any other gives none.
Stretches exact_stretches(const io::NumberColumn& column, std::span<const Index> rows) {
  constexpr float kRounding = 1e-4F;
  const std::size_t most = std::min(kMostValues, rows.size() / 100);
  std::vector<float> values;
  for (const Index row : rows) {
    const float value = column.values[row];
    const auto place = std::ranges::lower_bound(values, value);
    if (std::isnan(value) || (place != values.end() && *place == value)) continue;
    if (values.size() == most) return {};
    values.insert(place, value);
  }
  Stretches stretches;
  for (const float value : values) stretches.emplace_back(value - kRounding, value + kRounding);
  return stretches;
}

Stretches near_stretches(const io::NumberColumn& column, std::span<const Index> rows) {
  std::vector<std::uint8_t> covered(2 * kCellsOnEachSide);
  for (const Index row : rows) {
    const float cell = column.values[row] / kCell + kCellsOnEachSide;
    if (cell >= 0 && cell < 2 * kCellsOnEachSide) covered[static_cast<Index>(cell)] = 1;  // never for NaN
  }
  Stretches stretches;
  for (Index cell = 0; cell < std::ssize(covered); ++cell) {
    const float low = static_cast<float>(cell - kCellsOnEachSide) * kCell;
    if (covered[cell] != 0) stretches.emplace_back(low - kReach, low + kCell + kReach);
  }
  return stretches;
}

std::vector<float> with_values(const std::vector<float>& ranges, const io::NumberColumn& column,
                               std::span<const Index> rows) {
  Stretches stretches = exact_stretches(column, rows);
  if (stretches.empty()) stretches = near_stretches(column, rows);
  for (std::size_t i = 0; i + 1 < ranges.size(); i += 2) stretches.emplace_back(ranges[i], ranges[i + 1]);
  std::ranges::sort(stretches);
  std::vector<float> merged;
  for (const auto& [low, high] : stretches) {
    if (merged.empty() || low > merged.back()) merged.insert(merged.end(), {low, high});
    merged.back() = std::max(merged.back(), high);
  }
  return merged;
}

std::vector<std::string> with_values(const std::vector<std::string>& values, const io::CategoryColumn& column,
                                     std::span<const Index> rows) {
  std::vector<std::uint8_t> occurs(column.values.size());
  for (const Index row : rows) occurs[column.codes[row]] = 1;
  std::set<std::string> all(values.begin(), values.end());
  for (std::size_t code = 0; code < occurs.size() && all.size() <= kMostValues; ++code) {
    if (occurs[code] != 0) all.insert(column.values[code]);
  }
  if (all.size() > kMostValues) return {};
  return {all.begin(), all.end()};
}

std::vector<float> mean_code(std::span<const float> positions, std::span<const Index> offsets,
                             Index numbers) {
  const Index features = std::ssize(offsets) - 1;
  const Tensor rows = Tensor::from(Stream(), {std::ssize(positions) / features, features}, positions);
  return mean(build_code(rows, {Stream(), offsets, numbers}), 0).to_vector();
}

}  // namespace

// A port counts only as a number: a scan is sure to reach ports that training never saw.
Profile Profile::guess(const Encoding& encoding, Index slots) {
  Profile profile;
  io::FlowTable usual{.rows = 1};
  for (const Encoding::Number& number : encoding.number_features()) {
    profile.ranges[number.name] = {number.knots.front() - kReach, number.knots.back() + kReach};
    usual.numbers.push_back({number.name, {number.median}});
  }
  for (const Encoding::Category& category : encoding.category_features()) {
    std::vector<std::string>& values = profile.values[category.name];
    if (std::ssize(category.values) < slots && !profile.ranges.contains(category.name))
      values = category.values;
    std::ranges::sort(values);
    usual.categories.push_back(
        {category.name, {0}, {category.values.empty() ? "" : category.values.front()}});
  }
  const EncodedFlows encoded = encoding.encode(std::move(usual), {});
  profile.benign_code = mean_code(encoded.positions, encoded.code_offsets, encoded.numbers);
  return profile;
}

void Profile::cover(const io::FlowTable& table, std::span<const Index> rows) {
  for (const io::NumberColumn& column : table.numbers) ranges.try_emplace(column.name);
  parallel_for(std::ssize(table.numbers), 1, [&](Index number, Index) {
    std::vector<float>& own = ranges.at(table.numbers[number].name);
    own = with_values(own, table.numbers[number], rows);
  });
  for (const io::CategoryColumn& column : table.categories) {
    const auto [own, is_new] = values.try_emplace(column.name);
    if ((is_new || !own->second.empty()) && !ranges.contains(column.name))
      own->second = with_values(own->second, column, rows);
  }
  flows = flows == 0 ? std::ssize(rows) : std::min(flows, std::ssize(rows));
}

void Profile::learn_benign(const EncodedFlows& encoded, std::span<const Index> rows) {
  const Index benign = encoded.classes.benign();
  const auto is_benign = [&](Index row) { return benign != kNone && encoded.labels[row] == benign; };
  const Index step = ceil_div(std::ranges::count_if(rows, is_benign), kMostBenignFlows);
  std::vector<float> positions;
  Index seen = 0;
  for (const Index row : rows) {
    if (is_benign(row) && seen++ % step == 0)
      std::ranges::copy(encoded.row(row), std::back_inserter(positions));
  }
  if (seen > 0) benign_code = mean_code(positions, encoded.code_offsets, encoded.numbers);
}

Profile Profile::from_json(std::string_view text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  Profile profile;
  json.at("ranges").get_to(profile.ranges);
  json.at("values").get_to(profile.values);
  json.at("flows").get_to(profile.flows);
  return profile;
}

std::string Profile::to_json() const {
  return nlohmann::json{{"ranges", ranges}, {"values", values}, {"flows", flows}}.dump();
}

}  // namespace weir
