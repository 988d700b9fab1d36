#include <iostream>

#include "apps/common_flags.h"
#include "models/training/run.h"

int main(int argc, char** argv) {
  std::string run;
  std::vector<std::string> data;
  bool json = false;
  weir::app::CommonFlags common;
  const auto evaluate = [&] {
    const weir::Evaluation evaluation = weir::evaluate_run(run, data, common.options(), weir::app::note);
    std::cout << (json ? to_json(evaluation) + "\n" : to_table(evaluation));
  };
  weir::app::Command program{.name = "weir-eval",
                             .about = "Scores a trained detector on labelled flows.",
                             .arguments = {{.name = "RUN",
                                            .target = &run,
                                            .help = "a run's folder, or its model file",
                                            .required = true},
                                           {.name = "DATA",
                                            .target = &data,
                                            .help = "flow files or folders, plain or gzipped",
                                            .required = true},
                                           {.name = "--json", .target = &json, .help = "print JSON"}},
                             .body = evaluate};
  common.add_to(program);
  return weir::app::run(program, argc, argv);
}
