// Loading a plain CSV file of simulated flows, which the system has in its cache.

#include <fstream>

#include "bench/suite.h"
#include "io/read_flows.h"
#include "io/synth.h"

namespace weir::bench {
namespace {

Job reading(const Work& work, Placement) {
  const Index flows = work.sizes[0];
  const std::vector<std::string> paths{work.options.folder / "flows.csv"};
  std::ofstream file(paths[0]);
  io::write_simulated_flows(file, {.flows = flows});
  require(!!file.flush(), "cannot write ", paths[0]);
  const io::FlowTable table = io::read_flows(paths);
  require(table.rows == flows && table.repairs == 0, "read ", table.rows, " flows with ", table.repairs,
          " repairs");
  return {[paths] { io::read_flows(paths); },
          {.bytes = static_cast<Index>(std::filesystem::file_size(paths[0])), .flows = flows}};
}

}  // namespace

std::vector<Kind> reading_kinds() {
  return {{.prefix = "read/csv/",
           .sizes = "FLOWS",
           .usual = {{1'000'000}},
           .tiny = {100},
           .has_products = false,
           .cpu_only = true,
           .job = reading}};
}

}  // namespace weir::bench
