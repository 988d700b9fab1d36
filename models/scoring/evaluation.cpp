#include "models/scoring/evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "models/features/row_hashes.h"

namespace weir {
namespace {

constexpr Index kFewFlows = 10;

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

std::vector<std::string> notes_on(const Metrics& metrics, const Classes& known) {
  std::vector<std::string> notes;
  for (const ClassMetrics& one : metrics.classes) {
    if (one.support == 0) continue;
    if (known.find(one.name) == kNone) {
      notes.push_back(fmt::format("Training never saw the class '{}' ({} flows).", one.name, one.support));
    } else if (one.support < kFewFlows) {
      notes.push_back(fmt::format("The class '{}' has only {} of these flows, so its scores say little.",
                                  one.name, one.support));
    }
  }
  return notes;
}

}  // namespace

Metrics measure(const EncodedFlows& flows, std::span<const Index> rows, const Scores& scores) {
  return measure_some(flows, rows, scores, [](std::size_t) { return true; });
}

Evaluation evaluate(const Detector& detector, const EncodedFlows& flows, std::span<const Index> rows,
                    std::span<const std::uint64_t> training_hashes) {
  const std::unique_ptr<Scorer> scorer = detector.model->new_scorer(detector, std::ssize(rows));
  Evaluation evaluation;
  {
    const Scores scores = scorer->score(flows, rows);
    evaluation.metrics = measure(flows, rows, scores);
    if (!training_hashes.empty()) {
      const std::vector<std::uint8_t> unseen = mark_unseen(flows, rows, training_hashes);
      evaluation.unseen = measure_some(flows, rows, scores, [&](std::size_t i) { return unseen[i] != 0; });
    }
  }
  std::vector<Index> dealt(rows.begin(), rows.end());
  shuffle(std::span(dealt), detector.recipe.key("shuffled context"));
  evaluation.shuffled = measure(flows, dealt, scorer->score(flows, dealt));
  evaluation.notes = notes_on(evaluation.metrics, detector.classes);
  return evaluation;
}

Evaluation evaluate(const Detector& detector, const EncodedFlows& flows,
                    std::span<const std::uint64_t> training_hashes) {
  std::vector<Index> rows(flows.rows);
  std::iota(rows.begin(), rows.end(), 0);
  return evaluate(detector, flows, rows, training_hashes);
}

std::string to_json(const Evaluation& evaluation) {
  const auto parsed = [](const Metrics& metrics) { return nlohmann::ordered_json::parse(to_json(metrics)); };
  nlohmann::ordered_json all = parsed(evaluation.metrics);
  all["shuffled"] = parsed(evaluation.shuffled);
  all["unseen"] = evaluation.unseen ? parsed(*evaluation.unseen) : nlohmann::ordered_json();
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
  for (const std::string& note : evaluation.notes) text += note + "\n";
  return text;
}

std::string percent(Score score) { return score ? fmt::format("{:.2f}%", 100 * *score) : "-"; }

}  // namespace weir
