#include "models/training/run_report.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/backend.h"
#include "io/report.h"

namespace weir {
namespace {

using io::Report;
using Json = nlohmann::ordered_json;

Json to_number(Score score) { return score ? Json(*score) : Json(); }

std::string file_names(const std::vector<std::string>& paths) {
  std::string names;
  for (const std::string& path : paths)
    names +=
        join(names.empty() ? "" : ", ", (std::filesystem::path(path) / "").parent_path().filename().string());
  return names;
}

Report::Table class_table(const Metrics& metrics) {
  Report::Table table{"By class", {"Class", "Flows", "Precision", "Recall", "F1", "Specificity", "ROC AUC"}};
  for (const ClassMetrics& one : metrics.classes) {
    table.rows.push_back({one.name, to_text(one.support), percent(one.precision), percent(one.recall),
                          percent(one.f1), percent(one.specificity), percent(one.roc_auc)});
  }
  return table;
}

Report::HeatMap confusion(const Metrics& metrics) {
  std::vector<std::string> names;
  names.reserve(metrics.classes.size());
  for (const ClassMetrics& one : metrics.classes) names.push_back(one.name);
  return {"Confusion matrix",
          "True class",
          "Verdict",
          names,
          names,
          {metrics.confusion.begin(), metrics.confusion.end()}};
}

Report::Table checks(const RunResult& result) {
  Report::Table table{"What the scores rest on", {"Scored", "Flows", "Accuracy", "Macro-F1", "False alarms"}};
  const auto add = [&](const std::string& what, const Metrics& metrics) {
    table.rows.push_back({what, to_text(metrics.flows), percent(metrics.accuracy), percent(metrics.macro_f1),
                          percent(metrics.false_positive_rate)});
  };
  add("In input order", result.test().metrics);
  add("With the order shuffled", result.test().shuffled);
  if (result.test().unseen) add("Only flows unlike any in training", *result.test().unseen);
  if (result.on_test_data) add("The held-out part of the training data", result.held_out.metrics);
  return table;
}

Report::Series curve(std::string name, const History& history, const auto& value) {
  Report::Series series{std::move(name)};
  for (const EpochRecord& epoch : history.epochs) {
    series.x.push_back(static_cast<double>(series.x.size() + 1));
    series.y.push_back(value(epoch));
  }
  return series;
}

}  // namespace

std::string metrics_json(const RunPlan& plan, const RunResult& result) {
  const History& history = result.history;
  Json epochs = Json::array();
  for (const EpochRecord& epoch : history.epochs) {
    epochs.push_back({{"loss", epoch.loss},
                      {"validation_accuracy", to_number(epoch.validation.accuracy)},
                      {"validation_macro_f1", to_number(epoch.validation.macro_f1)},
                      {"validation_binary_macro_f1", to_number(epoch.validation.binary.macro_f1)}});
  }
  Json all{{"model", plan.recipe.model}, {"test", Json::parse(to_json(result.test()))}};
  if (result.on_test_data) all["held_out"] = Json::parse(to_json(result.held_out));
  all["train"] = {{"flows_per_second", history.flows_per_second()},
                  {"loss", history.epochs.back().loss},
                  {"steps", history.steps},
                  {"seconds", history.seconds},
                  {"device", to_text(plan.placement.stream.device())},
                  {"precision", to_text(plan.placement.precision)},
                  {"threads", thread_count()},
                  {"best_epoch", history.best_epoch + 1},
                  {"epochs", epochs}};
  all["settings"] = plan.recipe.settings;
  all["notes"] = result.notes;
  all["leaks"] = result.leaks;
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string report_html(const RunPlan& plan, const RunResult& result) {
  const Metrics& metrics = result.test().metrics;
  const History& history = result.history;
  Report report{.title = join(plan.recipe.model, " on ", file_names(plan.data)),
                .subtitle = join("Scored on ", metrics.flows, " flows of ",
                                 result.on_test_data ? file_names(plan.test_data) : "the held-out split")};
  const auto add = [&](Report::Block block) { report.blocks.push_back(std::move(block)); };

  add(Report::Figures{{{"Accuracy", percent(metrics.accuracy)},
                       {"Macro-F1", percent(metrics.macro_f1), "every class counts alike"},
                       {"False alarms", percent(metrics.false_positive_rate), "of benign flows"},
                       {"Binary macro-F1", percent(metrics.binary.macro_f1), "attack or benign"}}});
  for (const std::string& note : result.test().notes) add(Report::Paragraph{note, true});
  for (const std::string& leak : result.leaks)
    add(Report::Paragraph{join("The training data shows ", leak, "."), true});
  add(Report::Heading{"Results"});
  add(class_table(metrics));
  add(confusion(metrics));
  add(checks(result));
  if (const auto& lone = result.test().lone_attacks) {
    add(Report::Paragraph{join("Of ", lone->flows,
                               " attacks, each put alone in a window of benign flows, it catches ",
                               percent(lone->recall), ".")});
  }

  add(Report::Heading{"Training"});
  add(Report::Paragraph{
      fmt::format("{} steps at {:.0f} flows per second, on the {} in {}. The weights are those of epoch {}.",
                  history.steps, history.flows_per_second(), plan.placement.stream.backend().name(),
                  to_text(plan.placement.precision), history.best_epoch + 1)});
  for (const std::string& note : result.notes) add(Report::Paragraph{note});
  add(Report::Chart{"Training loss", "Epoch", "Loss", {curve("loss", history, [](const EpochRecord& epoch) {
                      return epoch.loss;
                    })}});
  add(Report::Chart{
      "Validation",
      "Epoch",
      "Percent",
      {curve("accuracy", history,
             [](const EpochRecord& epoch) { return 100 * epoch.validation.accuracy.value_or(NAN); }),
       curve("macro-F1", history,
             [](const EpochRecord& epoch) { return 100 * epoch.validation.macro_f1.value_or(NAN); })}});

  Report::Table settings{"Settings", {"Setting", "Value"}};
  for (const auto& [key, value] : plan.recipe.settings) settings.rows.push_back({key, value});
  add(settings);
  return io::to_html(report);
}

}  // namespace weir
