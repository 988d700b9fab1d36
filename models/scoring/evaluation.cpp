#include "models/scoring/evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/features/row_hashes.h"

namespace weir {
namespace {

constexpr Index kFewFlows = 10;
constexpr Index kMostLoneAttacks = 2048;

/// Only the rows that `counts` picks, by their place in `rows`, enter the metrics. A class that has only a
/// text is listed if it occurs or is named.
Metrics measure_some(const EncodedFlows& flows, std::span<const Index> rows, const Scores& scores,
                     const auto& counts) {
  std::vector<Index> listed(flows.classes.size(), kNone);
  std::fill_n(listed.begin(), scores.probabilities.size() / std::max<std::size_t>(rows.size(), 1), 0);
  std::vector<Index> truth(rows.size(), kNone);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (counts(i)) truth[i] = flows.labels[rows[i]];
    if (truth[i] != kNone) listed[truth[i]] = listed[scores.verdicts[i]] = 0;
  }
  std::vector<std::string> names;
  for (Index label = 0; label < flows.classes.size(); ++label) {
    if (listed[label] == kNone) continue;
    listed[label] = std::ssize(names);
    names.push_back(flows.classes.names[label]);
  }
  std::vector<Index> predicted = scores.verdicts;
  for (Index& label : truth) label = label == kNone ? kNone : listed[label];
  for (Index& label : predicted) label = listed[label];
  return compute_metrics({truth, predicted, names, scores.probabilities});
}

void note_classes(Evaluation& evaluation, const Classes& known) {
  for (const ClassMetrics& one : evaluation.metrics.classes) {
    if (one.support == 0) continue;
    if (known.find(one.name) == kNone) {
      evaluation.new_classes.push_back(one.name);
      evaluation.notes.push_back(
          fmt::format("Training never saw the class '{}' ({} flows).", one.name, one.support));
    } else if (one.support < kFewFlows) {
      evaluation.notes.push_back(fmt::format(
          "The class '{}' has only {} of these flows, so its scores say little.", one.name, one.support));
    }
  }
}

/// Each of a sample of the attacks takes a random place in a run of the benign rows.
std::optional<LoneAttacks> score_lone_attacks(const Detector& detector, const EncodedFlows& flows,
                                              std::span<const Index> rows) {
  const Index window = detector.model->layout().window;
  const Index benign = flows.classes.benign();
  std::vector<Index> quiet;
  std::vector<Index> attacks;
  for (const Index row : rows) {
    if (flows.labels[row] != kNone) (flows.labels[row] == benign ? quiet : attacks).push_back(row);
  }
  if (attacks.empty() || std::ssize(quiet) < window) return {};
  const RandomKey key = detector.recipe.key("lone attacks");
  shuffle(std::span(attacks), key.fork("attacks"));
  const Index count = std::min(std::ssize(attacks), kMostLoneAttacks);
  const auto place = [&](Index attack) { return attack * window + key.fork("places").below(window, attack); };

  std::vector<Index> mixed;
  for (Index attack = 0; attack < count; ++attack) {
    const auto run = quiet.begin() + key.fork("runs").below(std::ssize(quiet) - window + 1, attack);
    mixed.insert(mixed.end(), run, run + window);
    mixed[place(attack)] = attacks[attack];
  }
  const Scores scores = score_rows(detector, flows, mixed);
  double caught = 0;
  for (Index attack = 0; attack < count; ++attack) caught += scores.verdicts[place(attack)] != benign ? 1 : 0;
  return LoneAttacks{count, caught / static_cast<double>(count)};
}

}  // namespace

Metrics measure(const EncodedFlows& flows, std::span<const Index> rows, const Scores& scores) {
  return measure_some(flows, rows, scores, [](std::size_t) { return true; });
}

Evaluation evaluate(const Detector& detector, const EncodedFlows& flows, std::span<const Index> rows,
                    std::span<const std::uint64_t> training_hashes,
                    const std::function<void(const Scores&)>& see) {
  Evaluation evaluation;
  {
    const Scores scores = score_rows(detector, flows, rows);
    evaluation.metrics = measure(flows, rows, scores);
    if (see) see(scores);
    if (!training_hashes.empty()) {
      const std::vector<std::uint8_t> unseen = mark_unseen(flows, rows, training_hashes);
      evaluation.unseen = measure_some(flows, rows, scores, [&](std::size_t i) { return unseen[i] != 0; });
    }
  }
  const BatchLayout layout = detector.model->layout();
  evaluation.shuffled = evaluation.metrics;
  if (layout.window > 1 || layout.sampled_neighbours > 0) {  // nothing else depends on the order
    std::vector<Index> dealt(rows.begin(), rows.end());
    shuffle(std::span(dealt), detector.recipe.key("shuffled context"));
    evaluation.shuffled = measure(flows, dealt, score_rows(detector, flows, dealt));
  }
  if (layout.window > 1 && !flows.times.empty())
    evaluation.lone_attacks = score_lone_attacks(detector, flows, rows);
  note_classes(evaluation, detector.classes);
  return evaluation;
}

std::string to_json(const Evaluation& evaluation) {
  const auto parsed = [](const Metrics& metrics) { return nlohmann::ordered_json::parse(to_json(metrics)); };
  nlohmann::ordered_json all = parsed(evaluation.metrics);
  all["shuffled"] = parsed(evaluation.shuffled);
  all["unseen"] = evaluation.unseen ? parsed(*evaluation.unseen) : nlohmann::ordered_json();
  all["lone_attacks"] = nullptr;
  if (const auto& lone = evaluation.lone_attacks)
    all["lone_attacks"] = {{"flows", lone->flows}, {"recall", lone->recall}};
  all["new_classes"] = evaluation.new_classes;
  all["notes"] = evaluation.notes;
  return all.dump();
}

std::string to_table(const Evaluation& evaluation) {
  const auto line = [](std::string_view what, const Metrics& metrics) {
    return fmt::format("{}: accuracy {}, macro-F1 {}\n", what, percent(metrics.accuracy),
                       percent(metrics.macro_f1));
  };
  std::string text =
      to_table(evaluation.metrics) + "\n" + line("With the order shuffled", evaluation.shuffled);
  if (evaluation.unseen)
    text += line(fmt::format("On the {} flows unlike any in training", evaluation.unseen->flows),
                 *evaluation.unseen);
  if (const auto& lone = evaluation.lone_attacks)
    text += fmt::format("Of {} attacks, each alone among benign flows: {} caught\n", lone->flows,
                        percent(lone->recall));
  for (const std::string& note : evaluation.notes) text += note + "\n";
  return text;
}

}  // namespace weir
