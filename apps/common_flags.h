#pragma once

#include "apps/app.h"
#include "models/training/run.h"

namespace weir::app {

/// The flags of every program that runs a detector on flow files.
struct CommonFlags {
  std::string device = "auto";
  std::string precision = "auto";
  io::ReadOptions reading;
  std::string text_model;
  std::string prompts;

  void add_to(Command& command) {
    command.arguments.insert(
        command.arguments.end(),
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
          .value_name = "COLUMN"},
         {.name = "--text-model",
          .target = &text_model,
          .help =
              "the encoder of trifusion's prompts (default: bert-base-uncased, from the Hugging Face cache)",
          .value_name = "DIR"},
         {.name = "--prompts",
          .target = &prompts,
          .help = "add or replace trifusion's prompts",
          .value_name = "FILE.toml"}});
  }

  RunOptions options() const { return {Placement::choose(device, precision), reading, text_model, prompts}; }
};

}  // namespace weir::app
