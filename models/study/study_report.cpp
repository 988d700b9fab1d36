#include "models/study/study_report.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "io/files.h"
#include "io/text.h"
#include "models/study/summary.h"

namespace weir::study {
namespace {

using io::Report;

/// More lines than there are styles would make a chart unreadable.
constexpr std::size_t kMostLines = 16;

Report::Bars bars(const Summary& summary, const Column& column, Index number, const Measure& measure) {
  Report::Bars bars{join(column.name, ": ", measure.title)};
  for (const Line& line : summary.lines()) {
    const Estimate estimate = line.estimate(number, measure.name);
    bars.bars.push_back({line.name, estimate.mean, mean_and_spread(estimate, measure), estimate.spread,
                         estimate.claim, line.row == nullptr});
    if (estimate.claim) bars.note = "An orange tick marks the paper's figure.";
  }
  return bars;
}

/// For a variant whose grid is one number.
std::optional<Report::Chart> sweep(const Plan& plan, const Summary& summary, Index number,
                                   const Measure& measure) {
  const Variant& variant = plan.study.variants[number];
  if (variant.grid.size() != 1) return {};
  std::map<double, const Line*> points;
  for (const Line& line : summary.lines()) {
    if (line.row == nullptr || line.row->variant != number) continue;
    char* end = nullptr;
    const double value = std::strtod(line.row->point.front().c_str(), &end);
    if (*end != '\0') return {};
    points[value] = &line;
  }
  if (points.size() < 3) return {};
  const double least = points.begin()->first;
  Report::Chart chart{.title = variant.name,
                      .x_label = variant.grid.front().key,
                      .y_label = std::string(measure.title),
                      .log_x = least > 0 && points.rbegin()->first >= 50 * least};
  for (Index column = 0; column < std::ssize(plan.columns); ++column) {
    Report::Series ours{plan.columns[column].name};
    Report::Series claimed{plan.columns[column].name + ", paper"};
    for (const auto& [value, line] : points) {
      const Estimate estimate = line->estimate(column, measure.name);
      ours.x.push_back(value);
      ours.y.push_back(estimate.runs > 0 ? estimate.mean : NAN);
      if (!estimate.claim) continue;
      claimed.x.push_back(value);
      claimed.y.push_back(*estimate.claim);
    }
    chart.series.push_back(ours);
    if (!claimed.x.empty()) chart.series.push_back(claimed);
  }
  return chart;
}

/// A point for each row, from its means over the columns that all rows with results have.
Report::Chart trade_off(const Plan& plan, const Summary& summary, std::string title, const Measure& x,
                        const Measure& y) {
  const auto has = [&](const Line& line, Index column) {
    return line.row != nullptr && line.estimate(column, x.name).runs > 0 &&
           line.estimate(column, y.name).runs > 0;
  };
  std::set<Index> columns;
  for (Index column = 0; column < std::ssize(plan.columns); ++column) {
    if (std::ranges::any_of(summary.lines(), [&](const Line& line) { return has(line, column); }))
      columns.insert(column);
  }
  Report::Chart chart{.title = std::move(title),
                      .x_label = std::string(x.title),
                      .y_label = std::string(y.title),
                      .kind = Report::Chart::Kind::kPoints,
                      .log_x = x.name == "latency",
                      .note = columns.size() > 1 ? join("Means over ", columns.size(), " tasks.") : ""};
  for (std::size_t i = 0; i < plan.rows.size() && !columns.empty(); ++i) {
    const Line& line = summary.lines()[i];
    if (!std::ranges::all_of(columns, [&](Index column) { return has(line, column); })) continue;
    Report::Series point{line.name, {0}, {0}, i};
    for (const Index column : columns) {
      point.x[0] += line.estimate(column, x.name).mean / columns.size();
      point.y[0] += line.estimate(column, y.name).mean / columns.size();
    }
    chart.series.push_back(point);
  }
  if (plan.rows.size() <= kMostLines) return chart;

  std::map<Index, Report::Series> by_variant;
  for (const Report::Series& point : chart.series) {
    const Row& row = plan.rows[*point.style];
    Report::Series& points = by_variant[row.variant];
    points.name = plan.study.variants[row.variant].name;
    points.x.push_back(point.x[0]);
    points.y.push_back(point.y[0]);
  }
  chart.series.clear();
  for (const auto& [variant, points] : by_variant) chart.series.push_back(points);
  return chart;
}

void add_charts(Report& report, const Plan& plan, const Summary& summary) {
  const Measure& first = find_measure(plan.study.metrics.front());
  const Measure& accuracy = find_measure(first.name.starts_with("binary") ? "binary_accuracy" : "accuracy");
  report.blocks.emplace_back(Report::Heading{"What a score costs"});
  report.blocks.emplace_back(
      trade_off(plan, summary, "Accuracy against latency", find_measure("latency"), accuracy));
  report.blocks.emplace_back(trade_off(plan, summary, "Detection against false alarms",
                                       find_measure("false_positive_rate"), find_measure("detection_rate")));

  report.blocks.emplace_back(Report::Heading{"Side by side"});
  const std::size_t before = report.blocks.size();
  for (Index variant = 0; variant < std::ssize(plan.study.variants); ++variant) {
    if (const auto chart = sweep(plan, summary, variant, first)) report.blocks.emplace_back(*chart);
  }
  if (report.blocks.size() - before == plan.study.variants.size()) return;
  const std::size_t metrics =
      plan.columns.size() <= 2 ? std::min<std::size_t>(plan.study.metrics.size(), 2) : 1;
  for (Index column = 0; column < std::ssize(plan.columns); ++column) {
    for (const std::string& metric : std::span(plan.study.metrics).first(metrics))
      report.blocks.emplace_back(bars(summary, plan.columns[column], column, find_measure(metric)));
  }
}

Report::Table data_table(const Plan& plan, const std::vector<Outcome>& outcomes) {
  Report::Table table{"What the data check found", {"Dataset", "Finding"}};
  for (const Dataset& dataset : plan.study.datasets) {
    const auto reader = std::ranges::find_if(outcomes, [&](const Outcome& one) {
      return one.result && one.result->findings.contains(dataset.name);
    });
    if (reader == outcomes.end()) continue;
    std::string name = dataset.name;
    for (const std::string& finding : reader->result->findings.at(dataset.name))
      table.rows.push_back({std::exchange(name, ""), finding});
  }
  return table;
}

void add_runs(Report& report, const Plan& plan, const std::vector<Outcome>& outcomes) {
  std::vector<Report::Block> runs;
  for (const Column& column : plan.columns) {
    for (const Row& row : plan.rows) {
      for (const Index cell : row.cells[column.task]) {
        if (!outcomes[cell].result || outcomes[cell].result->tests[column.test].figures.empty()) continue;
        runs.emplace_back(Report::Folded{join(row.name, " on ", column.name),
                                         outcomes[cell].result->tests[column.test].figures});
        break;
      }
    }
  }
  if (runs.empty()) return;
  report.blocks.emplace_back(Report::Heading{"One run of each, in full"});
  report.blocks.insert(report.blocks.end(), runs.begin(), runs.end());
}

std::string subtitle(const std::vector<Outcome>& outcomes) {
  std::set<std::string> machines;
  Index finished = 0;
  for (const Outcome& outcome : outcomes) {
    if (!outcome.result) continue;
    machines.insert(outcome.result->machine);
    ++finished;
  }
  return join(io::counted(finished, "run"), finished > 0 ? ", on " : "", io::listed(machines));
}

}  // namespace

std::string write_summary(const Plan& plan, const std::vector<Outcome>& outcomes,
                          const std::filesystem::path& folder) {
  const Summary summary(plan, outcomes);
  Report report{plan.study.title, subtitle(outcomes)};
  if (!plan.study.about.empty()) report.blocks.emplace_back(Report::Paragraph{plan.study.about});
  for (const std::string& caveat : summary.caveats())
    report.blocks.emplace_back(Report::Paragraph{caveat, true});
  report.blocks.emplace_back(Report::Heading{"Results"});
  std::string markdown;
  std::string latex;
  for (const Report::Table& table : summary.tables()) {
    markdown += join(markdown.empty() ? "" : "\n", io::to_markdown(table));
    latex += join(latex.empty() ? "" : "\n", io::to_latex(table));
    report.blocks.emplace_back(table);
  }
  add_charts(report, plan, summary);
  report.blocks.emplace_back(Report::Heading{"The data"});
  report.blocks.emplace_back(data_table(plan, outcomes));
  add_runs(report, plan, outcomes);

  io::write_file(folder / "tables.md", markdown);
  io::write_file(folder / "tables.tex", latex);
  io::write_file(folder / "tables.csv", io::to_csv(summary.all_estimates()));
  io::write_file(folder / "runs.csv", io::to_csv(summary.all_runs()));
  io::write_file(folder / "report.html", io::to_html(report));
  return markdown;
}

}  // namespace weir::study
