#include <algorithm>
#include <iostream>

#include "apps/common_flags.h"
#include "engine/error.h"
#include "io/files.h"
#include "io/inspect.h"
#include "io/meter_capture.h"
#include "io/read_flows.h"
#include "io/stop_signals.h"
#include "io/synth.h"
#include "models/features/export_flows.h"

namespace weir {
namespace {

struct Call {
  std::vector<std::string> data;
  std::string capture;
  io::ReadOptions reading;
  bool json = false;
  std::optional<Index> flows;
  std::optional<Index> hosts;
  std::optional<Index> seed;
  std::string model = "hgat-lstm";
  std::string config;
  std::vector<std::string> assignments;
};

void inspect(const Call& call) {
  io::ReadOptions reading = call.reading;
  reading.identities = true;  // to name a host that gives the label away
  const io::FlowTable table = io::read_flows(call.data, reading);
  for (const std::string& note : table.notes) app::note(note);
  std::cout << (call.json ? io::summary_json(table) : io::summary_text(table));
}

void convert(const Call& call) {
  io::Settings settings;
  if (!call.config.empty()) settings.load(call.config);
  for (const std::string& assignment : call.assignments) settings.assign(assignment);
  if (call.seed) settings.set("seed", to_text(*call.seed));
  const Recipe recipe = read_recipe(call.model, settings);
  const io::FlowTable table = io::read_flows(call.data, recipe.reading(call.reading));
  for (const std::string& note : table.notes) app::note(note);
  const bool labelled = std::ranges::any_of(table.labels.codes, [](auto code) { return code != kNone; });
  export_flows(std::cout, table, labelled ? split_flows(table, recipe.split, recipe.key("split")) : Split());
}

void meter(const Call& call) {
  std::optional<io::StopSignals> signals;  // they end the input, so the open flows are still written
  if (io::is_pipe(call.capture)) signals.emplace();
  std::ranges::for_each(io::meter_capture(call.capture, call.reading, std::cout, &io::StopSignals::raised),
                        app::note);
}

void synth(const Call& call) {
  const auto seed = static_cast<std::uint64_t>(call.seed.value_or(0));
  io::write_simulated_flows(std::cout, {.flows = *call.flows, .seed = seed, .hosts = call.hosts.value_or(0)});
  if (std::cout.flush())
    app::note(join("these ", *call.flows, " flows are simulated, and back no claim of accuracy"));
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) {
  weir::Call call;
  weir::app::Command inspect{.name = "inspect",
                             .about = "Says what flow files hold.",
                             .arguments = {{.name = "DATA",
                                            .target = &call.data,
                                            .help = "flow files or folders, plain or gzipped",
                                            .required = true},
                                           {.name = "--json", .target = &call.json, .help = "print JSON"}},
                             .body = [&] { weir::inspect(call); }};
  weir::app::add_data_flags(inspect, call.reading);
  weir::app::Command convert{
      .name = "convert",
      .about = "Writes the features, the labels and weir-train's split, as CSV, to standard output.",
      .arguments = {{.name = "DATA",
                     .target = &call.data,
                     .help = "flow files or folders, plain or gzipped",
                     .required = true},
                    {.name = "--seed", .target = &call.seed, .help = "as for weir-train"},
                    {.name = "--config",
                     .target = &call.config,
                     .help = "as for weir-train",
                     .value_name = "FILE.toml"},
                    {.name = "--set",
                     .target = &call.assignments,
                     .help = "as for weir-train",
                     .value_name = "KEY=VALUE"},
                    {.name = "--model",
                     .target = &call.model,
                     .help = "whose settings those are (default: hgat-lstm)",
                     .value_name = "MODEL"}},
      .body = [&] { weir::convert(call); }};
  weir::app::add_data_flags(convert, call.reading);
  weir::app::Command meter{
      .name = "meter",
      .about = "Writes the flows of a capture, as CSV to read or label, to standard output.",
      .arguments = {{.name = "CAPTURE",
                     .target = &call.capture,
                     .help = "pcap or pcapng, plain or gzipped; - for standard input",
                     .required = true}},
      .body = [&] { weir::meter(call); }};
  weir::app::add_capture_flags(meter, call.reading);
  const weir::app::Command synth{
      .name = "synth",
      .about = "Writes simulated NetFlow v2 traffic, as CSV, to standard output.",
      .arguments = {{.name = "--flows", .target = &call.flows, .help = "how many", .required = true},
                    {.name = "--hosts",
                     .target = &call.hosts,
                     .help = "among how many (default: about 25,000)",
                     .minimum = 1},
                    {.name = "--seed", .target = &call.seed, .help = "picks the traffic (default: 0)"}},
      .body = [&] { weir::synth(call); }};
  return weir::app::run({.name = "weir-data",
                         .about = "Inspects, converts and simulates flow files, and makes them of captures.",
                         .subcommands = {inspect, convert, meter, synth}},
                        argc, argv);
}
