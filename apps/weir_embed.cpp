#include <iostream>

#include "apps/common_flags.h"
#include "models/bert/embed_lines.h"

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);  // so that `std::cin` can tell whether more lines are waiting
  std::string given;
  bool tokens = false;
  weir::app::PlacementFlags place;
  const auto embed = [&] {
    const std::filesystem::path folder = weir::find_text_model(given);
    if (tokens) {
      weir::tokenize_lines(folder, std::cin, std::cout);
    } else {
      weir::embed_lines(folder, place.placement(), std::cin, std::cout);
    }
  };
  weir::app::Command program{
      .name = "weir-embed",
      .about =
          "Embeds each line of standard input with a BERT or XLM-RoBERTa, and prints a JSON array for it.",
      .arguments = {{.name = "DIR",
                     .target = &given,
                     .help = "a Hugging Face model's folder (default: the cached bert-base-uncased)"},
                    {.name = "--tokens", .target = &tokens, .help = "print token ids instead"}},
      .body = embed};
  place.add_to(program);
  return weir::app::run(program, argc, argv);
}
