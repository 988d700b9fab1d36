#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "apps/common_flags.h"
#include "io/files.h"
#include "io/stop_signals.h"

namespace weir {
namespace {

struct Call {
  std::string run;
  std::vector<std::string> data;
  std::string format = "jsonl";
  bool alerts_only = false;
  bool explain = false;
  bool summary = false;
  std::optional<Index> uncertain;
  std::optional<Index> wait;
  std::optional<Index> period;
  app::CommonFlags common;
};

constexpr Index kLongestWait = 3'600'000;  // milliseconds
constexpr Index kLongestPeriod = 604'800;  // seconds

/// When the reader of the verdicts goes, as `head` does, nothing is left to do or to save. The thread sees
/// that while no flow comes.
void exit_when_output_closes() {
  std::signal(SIGPIPE, [](int) { _exit(0); });
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    while (poll(&output, 1, -1) < 0 && errno == EINTR) {
    }
    if ((output.revents & (POLLERR | POLLHUP)) != 0) _exit(0);
  }).detach();
}

void detect(Call call) {
  require<UsageError>(!call.data.empty() || isatty(STDIN_FILENO) == 0, "name flow files, or pipe flows in");
  require<UsageError>(call.wait <= kLongestWait, "--wait can be ", kLongestWait, " milliseconds at most");
  require<UsageError>(call.period <= kLongestPeriod, "--period can be ", kLongestPeriod, " seconds at most");
  require<UsageError>(!call.period || call.summary, "--period needs --summary");
  require<UsageError>(!call.uncertain || !(call.explain || call.summary || call.alerts_only),
                      "--uncertain writes a flow file, so it takes no --explain, --summary or --alerts-only");
  if (call.data.empty()) call.data = {"-"};
  const bool live = !call.uncertain && call.data.size() == 1 && io::is_pipe(call.data[0]);

  using Format = io::VerdictOptions::Format;
  DetectOptions options{
      .writing = {call.format == "csv" ? Format::kCsv : Format::kJsonLines, call.alerts_only, call.explain},
      .summary = call.summary,
      .stop = &io::StopSignals::raised};
  if (call.wait) options.wait = std::chrono::milliseconds(*call.wait);
  if (call.period) options.period = std::chrono::seconds(*call.period);
  exit_when_output_closes();
  std::optional<io::StopSignals> signals;  // they end the input, so the flows so far still get verdicts
  if (live) signals.emplace();
  // Live flows come a window at a time, which the CPU answers long before a GPU has started.
  if (live && call.common.place.device == "auto") call.common.place.device = "cpu";

  const RunOptions run_options = call.common.options();
  options.reading = run_options.reading;
  const Detector detector = open_run(call.run, run_options);
  if (call.uncertain) {
    list_uncertain(detector, call.data, *call.uncertain, options, std::cout, app::note);
  } else {
    (live ? detect_in_stream : detect_in_files)(detector, call.data, options, std::cout, app::note);
  }
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) {
  weir::Call call;
  weir::app::Command program{
      .name = "weir-detect",
      .about = "Writes a verdict for each flow of some files, or of a pipe as the flows come.",
      .arguments = {{.name = "RUN",
                     .target = &call.run,
                     .help = "a run's folder, or its model file",
                     .required = true},
                    {.name = "DATA",
                     .target = &call.data,
                     .help = "flow files or folders, plain or gzipped; - or nothing for standard input"},
                    {.name = "--format",
                     .target = &call.format,
                     .help = "JSON Lines (the default) or CSV",
                     .choices = {"jsonl", "csv"}},
                    {.name = "--alerts-only", .target = &call.alerts_only, .help = "leave out benign flows"},
                    {.name = "--explain",
                     .target = &call.explain,
                     .help = "give each alert its most decisive features"},
                    {.name = "--summary",
                     .target = &call.summary,
                     .help = "group the alerts by source, destination and class"},
                    {.name = "--period",
                     .target = &call.period,
                     .help = "on a pipe, how often a summary is written (default: 60)",
                     .value_name = "SECONDS",
                     .minimum = 1},
                    {.name = "--uncertain",
                     .target = &call.uncertain,
                     .help = "write only the N flows most worth labelling, as a flow file",
                     .minimum = 1},
                    {.name = "--wait",
                     .target = &call.wait,
                     .help = "on a pipe, how long a flow may wait for its window to fill (default: 10)",
                     .value_name = "MILLISECONDS"}},
      .body = [&] { weir::detect(call); }};
  call.common.add_to(program);
  return weir::app::run(program, argc, argv);
}
