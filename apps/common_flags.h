#pragma once

#include "apps/app.h"
#include "models/training/run.h"

namespace weir::app {

/// The flags of every program that computes.
struct PlacementFlags {
  std::string device = "auto";
  std::string precision = "auto";

  void add_to(Command& command) {
    command.arguments.insert(command.arguments.end(),
                             {{.name = "--device",
                               .target = &device,
                               .help = "auto takes a GPU if there is one",
                               .choices = {"auto", "cpu", "cuda"}},
                              {.name = "--precision",
                               .target = &precision,
                               .help = "of products; auto takes bf16 where the hardware has it",
                               .choices = {"auto", "fp32", "bf16"}}});
  }

  Placement placement() const { return Placement::choose(device, precision); }
};

/// Adds the flags of every program that reads flow files.
inline void add_data_flags(Command& command, io::ReadOptions& reading) {
  command.arguments.insert(command.arguments.end(), {{.name = "--label",
                                                      .target = &reading.label,
                                                      .help = "the column that holds the classes",
                                                      .value_name = "COLUMN"}});
}

/// The flags of every program that runs a detector on flow files.
struct CommonFlags {
  PlacementFlags place;
  io::ReadOptions reading;
  std::string text_model;
  std::string prompts;

  void add_to(Command& command) {
    place.add_to(command);
    add_data_flags(command, reading);
    command.arguments.insert(
        command.arguments.end(),
        {{.name = "--text-model",
          .target = &text_model,
          .help = "the encoder of trifusion's prompts (default: the cached bert-base-uncased)",
          .value_name = "DIR"},
         {.name = "--prompts",
          .target = &prompts,
          .help = "add or replace trifusion's prompts",
          .value_name = "FILE.toml"}});
  }

  RunOptions options() const { return {place.placement(), reading, text_model, prompts}; }
};

}  // namespace weir::app
