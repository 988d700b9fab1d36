#include "models/training/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "engine/threads.h"
#include "io/flow_table.h"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

Score ratio(double part, double whole) { return whole > 0 ? Score(part / whole) : std::nullopt; }

/// One class against all others.
struct Outcomes {
  Index hits = 0;
  Index misses = 0;
  Index false_alarms = 0;
  Index rejections = 0;

  Score precision() const { return ratio(hits, hits + false_alarms); }
  Score recall() const { return ratio(hits, hits + misses); }
  Score f1() const { return ratio(2 * hits, 2 * hits + misses + false_alarms); }
  Score specificity() const { return ratio(rejections, rejections + false_alarms); }
  Outcomes opposite() const { return {rejections, false_alarms, misses, hits}; }
};

Outcomes outcomes_of(const Metrics& metrics, Index label, Index classes) {
  Outcomes outcomes{.hits = metrics.confusion[label * classes + label]};
  for (Index other = 0; other < classes; ++other) {
    if (other == label) continue;
    outcomes.misses += metrics.confusion[label * classes + other];
    outcomes.false_alarms += metrics.confusion[other * classes + label];
  }
  outcomes.rejections = metrics.flows - outcomes.hits - outcomes.misses - outcomes.false_alarms;
  return outcomes;
}

Score macro_mean(std::span<const Outcomes> classes, Score (Outcomes::*score)() const) {
  double total = 0;
  Index count = 0;
  for (const Outcomes& outcomes : classes) {
    if (!outcomes.f1()) continue;
    total += (outcomes.*score)().value_or(0);
    ++count;
  }
  return ratio(total, count);
}

/// The chance that a row of the class outranks another row in the class's probability; a tie counts half.
Score roc_auc(const Verdicts& verdicts, Index label, Index known) {
  std::vector<float> own;
  std::vector<float> others;
  for (Index row = 0; row < std::ssize(verdicts.truth); ++row) {
    if (verdicts.truth[row] == kNone) continue;
    const float probability = verdicts.probabilities[row * known + label];
    require(!std::isnan(probability), "the model's score for flow ", row + 1, " is not a number");
    (verdicts.truth[row] == label ? own : others).push_back(probability);
  }
  std::ranges::sort(own);
  std::ranges::sort(others);
  Index below = 0;
  Index not_above = 0;
  Index half_wins = 0;
  for (const float probability : own) {
    while (below < std::ssize(others) && others[below] < probability) ++below;
    while (not_above < std::ssize(others) && others[not_above] <= probability) ++not_above;
    half_wins += below + not_above;
  }
  return ratio(half_wins, 2.0 * own.size() * others.size());
}

Json json_of(const Score& score) { return score ? Json(*score) : Json(); }

std::string fraction(const Score& score) { return score ? fmt::format("{:.4f}", *score) : "-"; }

}  // namespace

std::string percent(Score score) { return score ? fmt::format("{:.2f}%", 100 * *score) : "-"; }

Metrics compute_metrics(const Verdicts& verdicts) {
  const Index rows = std::ssize(verdicts.truth);
  const Index classes = std::ssize(verdicts.names);
  const Index known = rows > 0 ? std::ssize(verdicts.probabilities) / rows : 0;
  require(std::ssize(verdicts.predicted) == rows && std::ssize(verdicts.probabilities) == rows * known &&
              known <= classes,
          "metrics for ", rows, " flows of ", classes, " classes were given ", verdicts.predicted.size(),
          " verdicts and ", verdicts.probabilities.size(), " probabilities");

  Metrics metrics{.confusion = std::vector<Index>(classes * classes)};
  Index correct = 0;
  for (Index row = 0; row < rows; ++row) {
    const Index truth = verdicts.truth[row];
    const Index predicted = verdicts.predicted[row];
    if (truth == kNone) continue;
    require(std::min(truth, predicted) >= 0 && std::max(truth, predicted) < classes, "flow ", row + 1,
            " has class ", truth, " and verdict ", predicted, ", but there are ", classes, " classes");
    ++metrics.confusion[truth * classes + predicted];
    ++metrics.flows;
    correct += truth == predicted;
  }
  metrics.accuracy = ratio(correct, metrics.flows);

  std::vector<Outcomes> outcomes;
  for (Index label = 0; label < classes; ++label) {
    const Outcomes& own = outcomes.emplace_back(outcomes_of(metrics, label, classes));
    metrics.classes.push_back({.name = verdicts.names[label],
                               .support = own.hits + own.misses,
                               .precision = own.precision(),
                               .recall = own.recall(),
                               .f1 = own.f1(),
                               .specificity = own.specificity()});
  }
  parallel_for(known, 1,
               [&](Index label, Index) { metrics.classes[label].roc_auc = roc_auc(verdicts, label, known); });
  metrics.macro_precision = macro_mean(outcomes, &Outcomes::precision);
  metrics.macro_recall = macro_mean(outcomes, &Outcomes::recall);
  metrics.macro_f1 = macro_mean(outcomes, &Outcomes::f1);

  Outcomes attacks{.hits = metrics.flows};
  if (const Index benign = std::ranges::find(verdicts.names, io::kBenign) - verdicts.names.begin();
      benign < classes) {
    attacks = outcomes[benign].opposite();
    // Swapping both the sides and the order keeps the area.
    metrics.binary.roc_auc = metrics.classes[benign].roc_auc;
  }
  metrics.false_positive_rate = ratio(attacks.false_alarms, attacks.false_alarms + attacks.rejections);
  metrics.binary.accuracy = ratio(attacks.hits + attacks.rejections, metrics.flows);
  metrics.binary.macro_f1 = macro_mean(std::vector{attacks, attacks.opposite()}, &Outcomes::f1);
  return metrics;
}

Metrics larger_class_guess(const Metrics& scored) {
  if (scored.flows == 0) return {};
  const auto always = [&](const std::vector<Index>& sizes) {
    const auto largest = std::ranges::max_element(sizes);
    std::vector<Outcomes> classes;
    classes.reserve(sizes.size());
    for (const Index& size : sizes)
      classes.push_back(&size == &*largest ? Outcomes{.hits = size, .false_alarms = scored.flows - size}
                                           : Outcomes{.misses = size});
    return Metrics{.flows = scored.flows,
                   .accuracy = ratio(*largest, scored.flows),
                   .macro_precision = macro_mean(classes, &Outcomes::precision),
                   .macro_recall = macro_mean(classes, &Outcomes::recall),
                   .macro_f1 = macro_mean(classes, &Outcomes::f1)};
  };
  std::vector<Index> sizes;
  Index benign = 0;
  for (const ClassMetrics& one : scored.classes) {
    sizes.push_back(one.support);
    if (one.name == io::kBenign) benign = one.support;
  }
  Metrics guess = always(sizes);
  const Metrics sides = always({benign, scored.flows - benign});
  guess.binary = {sides.accuracy, sides.macro_f1, scored.binary.roc_auc ? Score(0.5) : std::nullopt};
  guess.false_positive_rate = ratio(benign < std::ranges::max(sizes) ? benign : 0, benign);
  return guess;
}

std::string to_json(const Metrics& metrics) {
  Json classes = Json::object();
  Json confusion = Json::array();
  auto counts = metrics.confusion.begin();
  for (const ClassMetrics& own : metrics.classes) {
    classes[own.name] = {{"support", own.support},
                         {"precision", json_of(own.precision)},
                         {"recall", json_of(own.recall)},
                         {"f1", json_of(own.f1)},
                         {"specificity", json_of(own.specificity)},
                         {"roc_auc", json_of(own.roc_auc)}};
    confusion.push_back(
        {{"class", own.name}, {"predicted", std::vector(counts, counts + std::ssize(metrics.classes))}});
    counts += std::ssize(metrics.classes);
  }
  const Json json = {{"flows", metrics.flows},
                     {"accuracy", json_of(metrics.accuracy)},
                     {"macro_precision", json_of(metrics.macro_precision)},
                     {"macro_recall", json_of(metrics.macro_recall)},
                     {"macro_f1", json_of(metrics.macro_f1)},
                     {"false_positive_rate", json_of(metrics.false_positive_rate)},
                     {"binary",
                      {{"accuracy", json_of(metrics.binary.accuracy)},
                       {"macro_f1", json_of(metrics.binary.macro_f1)},
                       {"roc_auc", json_of(metrics.binary.roc_auc)}}},
                     {"classes", classes},
                     {"confusion", confusion}};
  return json.dump();
}

std::string to_table(const Metrics& metrics) {
  std::size_t width = std::string_view("class").size();
  for (const ClassMetrics& own : metrics.classes) width = std::max(width, own.name.size());
  const auto line = [width](std::string_view name, const auto&... cells) {
    return fmt::format("{:<{}}", name, width) + (fmt::format("{:>11}", cells) + ...) + '\n';
  };

  std::string text = fmt::format("{} flows: accuracy {}, macro-F1 {}, false alarms {}\n", metrics.flows,
                                 percent(metrics.accuracy), fraction(metrics.macro_f1),
                                 percent(metrics.false_positive_rate));
  text += fmt::format("attack or benign: accuracy {}, macro-F1 {}, ROC AUC {}\n\n",
                      percent(metrics.binary.accuracy), fraction(metrics.binary.macro_f1),
                      fraction(metrics.binary.roc_auc));
  text += line("class", "flows", "precision", "recall", "F1", "ROC AUC");
  for (const ClassMetrics& own : metrics.classes) {
    text += line(own.name, own.support, percent(own.precision), percent(own.recall), fraction(own.f1),
                 fraction(own.roc_auc));
  }
  return text;
}

}  // namespace weir
