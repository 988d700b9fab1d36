#include "io/leaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "engine/random.h"
#include "engine/threads.h"
#include "io/text.h"

namespace weir::io {
namespace {

constexpr Index kFewestFlows = 20;
constexpr double kSortedRuns = 0.05;  // of the runs that a random order has
constexpr double kGivenAway = 0.99;   // a column's balanced accuracy
constexpr double kHostAttacks = 0.5;  // a host's share of the attacks, at least
constexpr double kHostBenign = 0.01;  // and of the benign flows, at most
constexpr Index kNumberBins = 4096;

/// Flows that are benign, and flows that are attacks.
using Counts = std::array<Index, 2>;

/// The side of `Counts` that each labelled flow is on.
struct Sides {
  explicit Sides(const CategoryColumn& labels)
      : codes(labels.codes), benign(std::ranges::find(labels.values, kBenign) - labels.values.begin()) {
    for_each([&](Index, int side) { ++totals[side]; });
  }

  void for_each(const auto& visit) const {
    for (Index row = 0; row < std::ssize(codes); ++row) {
      if (codes[row] != kNone) visit(row, codes[row] == benign ? 0 : 1);
    }
  }

  double share(const Counts& counts, int side) const {
    return static_cast<double>(counts[side]) / static_cast<double>(totals[side]);
  }

  std::span<const std::int32_t> codes;
  Index benign;
  Counts totals{};
};

std::optional<Leak> order_leak(const Sides& sides) {
  Index runs = 0;
  int last = -1;
  sides.for_each([&](Index, int side) { runs += std::exchange(last, side) != side ? 1 : 0; });
  const auto [benign, attacks] = sides.totals;
  const double expected = 1 + 2.0 * static_cast<double>(benign) * attacks / (benign + attacks);
  if (static_cast<double>(runs) > std::max(kSortedRuns * expected, 2.0)) return {};
  return Leak{.kind = "order",
              .text = fmt::format("the rows are sorted by label: benign flows and attacks form {} runs, "
                                  "where a random order gives about {:.0f}",
                                  runs, expected)};
}

/// The balanced accuracy of a rule that knows only a flow's bin. Half of the flows make the rule, and the
/// other half test it, so a column of unique values gets no credit. An empty bin follows the one before.
double accuracy_of_bins(const Sides& sides, Index bins, const auto& bin_of) {
  const RandomKey halves(0);
  std::vector<std::array<Counts, 2>> counts(bins);  // by bin, then half
  sides.for_each([&](Index row, int side) { ++counts[bin_of(row)][halves.bits(row) & 1U][side]; });

  Counts tested{};
  Counts right{};
  int guess = 0;
  for (const auto& [making, testing] : counts) {
    if (making != Counts{}) guess = sides.share(making, 1) > sides.share(making, 0) ? 1 : 0;
    right[guess] += testing[guess];
    for (const int side : {0, 1}) tested[side] += testing[side];
  }
  const auto recall = [&](int side) {
    return static_cast<double>(right[side]) / static_cast<double>(std::max<Index>(tested[side], 1));
  };
  return (recall(0) + recall(1)) / 2;
}

double accuracy_of(const Sides& sides, const CategoryColumn& column) {
  return accuracy_of_bins(sides, std::ssize(column.values), [&](Index row) { return column.codes[row]; });
}

/// Missing values have a bin of their own.
double accuracy_of(const Sides& sides, const NumberColumn& column) {
  float low = INFINITY;
  float high = -INFINITY;
  for (const float value : column.values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double scale = high > low ? (kNumberBins - 1.0) / (static_cast<double>(high) - low) : 0;
  return accuracy_of_bins(sides, kNumberBins + 1, [&](Index row) {
    const double value = column.values[row];
    return std::isnan(value) ? kNumberBins : static_cast<Index>((value - low) * scale);
  });
}

void add_column_leaks(const FlowTable& table, const Sides& sides, std::vector<Leak>& leaks) {
  const Index numbers = std::ssize(table.numbers);
  std::vector<double> accuracies(numbers + table.categories.size());
  parallel_for(std::ssize(accuracies), 1, [&](Index i, Index) {
    accuracies[i] = i < numbers ? accuracy_of(sides, table.numbers[i])
                                : accuracy_of(sides, table.categories[i - numbers]);
  });
  for (Index i = 0; i < std::ssize(accuracies); ++i) {
    const std::string& name = i < numbers ? table.numbers[i].name : table.categories[i - numbers].name;
    if (accuracies[i] < kGivenAway || std::ranges::count(leaks, name, &Leak::subject) > 0) continue;
    leaks.push_back({"column", name,
                     fmt::format("the column {} alone tells attacks from benign flows, with a balanced "
                                 "accuracy of {:.2f}%",
                                 quote(name), 100 * accuracies[i])});
  }
}

std::optional<Leak> host_leak(const Sides& sides, const std::vector<std::int32_t>& hosts,
                              const std::vector<std::string>& names, std::string_view verb) {
  std::vector<Counts> counts(std::ranges::max(hosts) + 1);
  sides.for_each([&](Index row, int side) { ++counts[hosts[row]][side]; });
  const auto busiest = std::ranges::max_element(counts, {}, [](const Counts& own) { return own[1]; });
  const double attacks = sides.share(*busiest, 1);
  const double benign = sides.share(*busiest, 0);
  if (attacks < kHostAttacks || benign > kHostBenign) return {};
  const std::string name = names.empty() ? "" : names[busiest - counts.begin()];
  return Leak{
      "host", name,
      fmt::format("{} {} {:.1f}% of the attacks and {:.1f}% of the benign flows",
                  names.empty() ? "one host" : "the host " + quote(name), verb, 100 * attacks, 100 * benign)};
}

}  // namespace

std::vector<Leak> find_leaks(const FlowTable& table) {
  const Sides sides(table.labels);
  std::vector<Leak> leaks;
  if (std::ranges::min(sides.totals) < kFewestFlows) return leaks;
  const auto add = [&](const std::optional<Leak>& leak) {
    if (leak) leaks.push_back(*leak);
  };
  add(order_leak(sides));
  add_column_leaks(table, sides, leaks);
  if (table.has_addresses) {
    add(host_leak(sides, table.sources, table.identities.endpoints, "sends"));
    add(host_leak(sides, table.destinations, table.identities.endpoints, "receives"));
  }
  return leaks;
}

}  // namespace weir::io
