#pragma once

#include "apps/app.h"
#include "io/read_flows.h"
#include "models/detector.h"

namespace weir::app {

/// The flags of every program that runs a detector on flow files.
struct CommonFlags {
  std::string device = "auto";
  std::string precision = "auto";
  io::ReadOptions reading;

  void add_to(Command& command) {
    command.arguments.insert(command.arguments.end(),
                             {{.name = "--device",
                               .target = &device,
                               .help = "auto takes a GPU if there is one",
                               .choices = {"auto", "cpu", "cuda"}},
                              {.name = "--precision",
                               .target = &precision,
                               .help = "of products; auto takes bf16 where the hardware has it",
                               .choices = {"auto", "fp32", "bf16"}},
                              {.name = "--label",
                               .target = &reading.label,
                               .help = "the column that holds the classes",
                               .value_name = "COLUMN"}});
  }

  Placement placement() const { return Placement::choose(device, precision); }
};

}  // namespace weir::app
