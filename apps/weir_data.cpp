#include <iostream>

#include "apps/common_flags.h"
#include "engine/error.h"
#include "io/inspect.h"
#include "io/read_flows.h"
#include "io/synth.h"

namespace weir {
namespace {

struct Call {
  std::vector<std::string> data;
  io::ReadOptions reading;
  bool json = false;
  std::optional<Index> flows;
  std::optional<Index> seed;
};

void inspect(const Call& call) {
  io::ReadOptions reading = call.reading;
  reading.identities = true;  // to name a host that gives the label away
  const io::FlowTable table = io::read_flows(call.data, reading);
  for (const std::string& note : table.notes) app::note(note);
  std::cout << (call.json ? io::summary_json(table) : io::summary_text(table));
}

void synth(const Call& call) {
  const auto seed = static_cast<std::uint64_t>(call.seed.value_or(0));
  io::write_simulated_flows(std::cout, {.flows = *call.flows, .seed = seed});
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
  const weir::app::Command synth{
      .name = "synth",
      .about = "Writes simulated NetFlow v2 traffic, as CSV, to standard output.",
      .arguments = {{.name = "--flows", .target = &call.flows, .help = "how many", .required = true},
                    {.name = "--seed", .target = &call.seed, .help = "picks the traffic (default: 0)"}},
      .body = [&] { weir::synth(call); }};
  return weir::app::run(
      {.name = "weir-data", .about = "Inspects and simulates flow files.", .subcommands = {inspect, synth}},
      argc, argv);
}
