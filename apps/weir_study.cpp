#include <charconv>
#include <iostream>

#include "apps/common_flags.h"
#include "io/text.h"
#include "models/study/runner.h"
#include "models/study/study_report.h"

namespace weir {
namespace {

struct Call {
  std::string study;
  std::string out;
  study::Changes changes;
  std::optional<Index> rows;
  std::optional<Index> epochs;
  std::optional<Index> seeds;
  std::optional<Index> sample;
  std::vector<std::string> assignments;
  std::string shard = "1/1";
  bool tables_only = false;
  bool no_figures = false;
  app::CommonFlags common;
};

study::Plan plan_of(Call& call) {
  io::Settings settings;
  for (const std::string& assignment : call.assignments) settings.assign(assignment);
  if (call.epochs) settings.set("epochs", to_text(*call.epochs));
  call.changes.settings = settings.given();
  call.changes.rows = call.rows.value_or(0);
  call.changes.seeds = call.seeds.value_or(0);
  call.changes.sample = call.sample.value_or(0);
  return study::plan_study(study::read_study(call.study), call.changes);
}

void read_shard(std::string_view text, study::RunnerOptions& options) {
  const auto number = [](std::string_view digits) {
    Index value = 0;
    return std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end() ? value : 0;
  };
  const std::size_t slash = text.find('/');
  const Index shard = number(text.substr(0, slash));
  options.shards = slash == std::string_view::npos ? 0 : number(text.substr(slash + 1));
  require<UsageError>(1 <= shard && shard <= options.shards && options.shards <= 1'000'000,
                      "--shard takes I/N, with I from 1 to N, not ", io::quote(text));
  options.shard = shard - 1;
}

/// As they were given, so that a machine without a GPU can gather the results of those that have one.
std::string flags_of(app::CommonFlags flags) {
  app::Command command;
  flags.place.add_to(command);
  app::add_data_flags(command, flags.reading);
  std::vector<std::string> given;
  for (const app::Argument& flag : command.arguments) {
    std::string value;
    if (const auto* word = std::get_if<std::string*>(&flag.target)) value = **word;
    if (const auto* words = std::get_if<std::vector<std::string>*>(&flag.target)) value = io::listed(**words);
    if (const auto* number = std::get_if<std::optional<Index>*>(&flag.target); number != nullptr && **number)
      value = to_text((*number)->value());
    if (!value.empty()) given.push_back(join(flag.name, " ", value));
  }
  return io::listed(given);
}

void run_and_report(Call& call) {
  const study::Plan plan = plan_of(call);
  const std::string flags = flags_of(call.common);
  if (call.tables_only) call.common.place = {.device = "cpu"};
  study::RunnerOptions options{call.common.options(), call.out, flags};
  read_shard(call.shard, options);
  options.train = !call.tables_only;
  options.figures = !call.no_figures;

  const study::Outcomes outcomes = study::run_study(plan, options, app::note);
  std::cout << study::write_summary(plan, outcomes.cells, options.folder) << std::flush;
  app::note("the report is " + (options.folder / "report.html").string());
  require(outcomes.failures == 0, io::counted(outcomes.failures, "run"),
          " failed; the tables hold the others");
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) {
  weir::Call call;
  weir::app::Command program{
      .name = "weir-study",
      .about =
          "Trains and scores a grid of models, and writes tables and a report. Called again, it resumes.",
      .arguments =
          {{.name = "STUDY", .target = &call.study, .help = "a TOML file", .required = true},
           {.name = "--out",
            .target = &call.out,
            .help = "a new folder, or that of a study",
            .value_name = "DIR",
            .required = true},
           {.name = "--data",
            .target = &call.changes.data_folder,
            .help = "the folder that the study's paths start from (default: the current one)",
            .value_name = "DIR"},
           {.name = "--dataset",
            .target = &call.changes.datasets,
            .help = "other files for one dataset, or with the name * for all",
            .value_name = "NAME=PATH"},
           {.name = "--only",
            .target = &call.changes.only,
            .help = "keep this variant, or this training dataset",
            .value_name = "NAME"},
           {.name = "--rows",
            .target = &call.rows,
            .help = "keep about this many flows of each dataset",
            .minimum = 1},
           {.name = "--epochs", .target = &call.epochs, .help = "the setting epochs", .minimum = 1},
           {.name = "--seeds", .target = &call.seeds, .help = "use the seeds from 0 to N - 1", .minimum = 1},
           {.name = "--sample",
            .target = &call.sample,
            .help = "draw this many points of the grid",
            .minimum = 1},
           {.name = "--set",
            .target = &call.assignments,
            .help = "change a setting in each model that has it, except where a grid varies it",
            .value_name = "KEY=VALUE"},
           {.name = "--shard",
            .target = &call.shard,
            .help = "do only the Ith of N shares, counted from 1",
            .value_name = "I/N"},
           {.name = "--tables-only",
            .target = &call.tables_only,
            .help = "train nothing, and report what is done"},
           {.name = "--no-figures",
            .target = &call.no_figures,
            .help = "leave single runs out of the report"}},
      .body = [&] { weir::run_and_report(call); }};
  call.common.add_to(program);
  return weir::app::run(program, argc, argv);
}
