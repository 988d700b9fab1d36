#include "models/scoring/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/text.h"
#include "models/features/pick_rows.h"
#include "models/training/metrics.h"

namespace weir {
namespace {

/// The flows above the threshold, whose number sets how well the rate is known. With 50, a true rate of one
/// and a half times the stated one has a chance of 0.2%.
constexpr double kFewestFalseAlarms = 50;

/// Many flows tie at one margin, and another precision or device moves them all by about a hundredth.
constexpr float kRoundingRoom = 0.05F;

/// Of the rate, for the trial floods: real attacks are stranger than what stands in for them.
constexpr double kFloodShare = 0.7;

/// The least threshold that leaves at most the share `rate` of the margins above it.
float least_threshold(std::vector<float> margins, double rate) {
  const auto cut = margins.begin() + static_cast<Index>(rate * static_cast<double>(margins.size()));
  std::ranges::nth_element(margins, cut, std::greater{});
  return *cut;
}

/// The margins of the benign rows while their hosts are flooded: each is followed by a flow between its own
/// endpoints, which has the features `flood`.
std::vector<float> margins_in_flood(const Detector& detector, const EncodedFlows& flows,
                                    std::span<const Index> benign, std::span<const float> flood) {
  std::vector<Index> rows;
  for (const Index row : benign) rows.insert(rows.end(), {row, row});
  EncodedFlows mixed = pick_flows(flows, rows);
  for (Index row = 1; row < mixed.rows; row += 2)
    std::ranges::copy(flood, &mixed.positions[row * mixed.features()]);
  const Scores scores = score_rows(detector, mixed, all_rows(mixed));
  std::vector<float> margins(benign.size());
  for (std::size_t i = 0; i < benign.size(); ++i) margins[i] = scores.margins[2 * i];
  return margins;
}

/// Features that the model takes for an attack: each round keeps the most suspect of many random variants.
std::vector<float> invent_attack(const Detector& detector, const EncodedFlows& flows, Index start) {
  EncodedFlows variants = pick_flows(flows, std::vector<Index>(256, start));
  std::vector<float> best(flows.row(start).begin(), flows.row(start).end());
  for (Index round = 0; round < 8; ++round) {
    const RandomKey key = detector.recipe.key("invented attack").fork(round);
    for (Index i = 0; i < std::ssize(variants.positions); ++i) {
      const Index feature = i % flows.features();
      const Index width = flows.code_offsets[feature + 1] - flows.code_offsets[feature];
      const Index drawn = key.below(feature < flows.numbers ? width + 1 : width, i);
      variants.positions[i] = key.uniform(i) < 0.2F ? static_cast<float>(drawn) : best[feature];
    }
    const std::vector<float> margins = score_rows(detector, variants, all_rows(variants)).margins;
    std::ranges::copy(variants.row(std::ranges::max_element(margins) - margins.begin()), best.begin());
  }
  return best;
}

/// Attacks change the windows and graphs of the benign flows around them, and a quiet period has none to show
/// how. So benign flows stand in for them, from the most suspect to the most ordinary.
float threshold_in_floods(const Detector& detector, const EncodedFlows& flows, const Scores& scores,
                          std::vector<Index> benign, double rate) {
  std::vector<Index> ranking = benign;
  std::ranges::sort(ranking, {}, [&](Index row) { return std::pair(-scores.margins[row], row); });
  shuffle(std::span(benign), detector.recipe.key("calibration"));
  benign.resize(std::min(benign.size(), static_cast<std::size_t>(2 * kFewestFalseAlarms / rate)));
  std::ranges::sort(benign);
  const auto under = [&](std::span<const float> flood) {
    return least_threshold(margins_in_flood(detector, flows, benign, flood), kFloodShare * rate);
  };
  float threshold = -INFINITY;
  for (const double share : {0.0, 0.003, 0.01, 0.03, 0.1, 0.3})
    threshold =
        std::max(threshold,
                 under(flows.row(ranking[static_cast<Index>(share * static_cast<double>(ranking.size()))])));
  if (threshold >= 0) return threshold;
  // No benign flow looks like an attack to this model, so none can stand in. An invented one is harsher than
  // real ones are, so it may only undo the fall below even odds.
  return std::clamp(under(invent_attack(detector, flows, ranking.front())), threshold, 0.0F);
}

}  // namespace

double parse_rate(std::string_view text) {
  const bool percent = text.ends_with('%');
  const std::string_view digits = text.substr(0, text.size() - (percent ? 1 : 0));
  double rate = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), rate).ptr;
  if (percent) rate /= 100;
  require<UsageError>(end == digits.end() && rate > 0 && rate <= 0.5,
                      "the rate of false alarms is a share above 0 and up to 0.5, as in 0.01 or 1%, not ",
                      io::quote(text));
  return rate;
}

Calibration calibrate(Detector& detector, const EncodedFlows& flows, double rate) {
  const Index benign = detector.classes.benign();
  require(benign != kNone, "the model has no benign class, so it has no threshold to set");
  const bool labelled = std::ranges::any_of(flows.labels, [](Index label) { return label != kNone; });
  std::vector<Index> quiet;
  std::vector<Index> attacks;
  for (Index row = 0; row < flows.rows; ++row) {
    if (!labelled || flows.labels[row] != kNone)
      (!labelled || flows.labels[row] == benign ? quiet : attacks).push_back(row);
  }
  const double needed = std::ceil(kFewestFalseAlarms / rate - 1e-6);
  require(static_cast<double>(quiet.size()) >= needed,
          fmt::format("a false-alarm rate of {:g}% needs {:.0f} benign flows, and there are {}{}", 100 * rate,
                      needed, quiet.size(), labelled ? " with that label" : ""));

  const Scores scores = score_rows(detector, flows, all_rows(flows));
  const float threshold = kRoundingRoom + std::max(least_threshold(pick_rows(scores.margins, quiet), rate),
                                                   threshold_in_floods(detector, flows, scores, quiet, rate));
  detector.rule.threshold = threshold;
  const auto alerts = [&](std::span<const Index> rows) {
    return std::ranges::count_if(rows, [&](Index row) { return scores.margins[row] > threshold; });
  };
  return {threshold, std::ssize(quiet), alerts(quiet), std::ssize(attacks), alerts(attacks)};
}

std::string to_text(const Calibration& calibration) {
  const auto share = [](Index part, Index whole, std::string_view noun) {
    return join(part, " of ", io::counted(whole, noun), " (",
                percent(static_cast<double>(part) / static_cast<double>(whole)), ")\n");
  };
  std::string text = fmt::format("threshold: log-odds above {:.3f}, which is a score above {:.6g}\n",
                                 calibration.threshold, attack_probability(calibration.threshold));
  text += "false alarms: " + share(calibration.false_alarms, calibration.benign_flows, "benign flow");
  if (calibration.attacks > 0) text += "recall: " + share(calibration.caught, calibration.attacks, "attack");
  return text;
}

}  // namespace weir
