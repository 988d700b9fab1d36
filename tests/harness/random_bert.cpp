// Writes a text model for checks and timings on a machine with no network.

#include <iostream>

#include "tests/harness/tiny_bert.h"

int main(int argc, char** argv) try {
  const std::string_view size = argc == 3 ? argv[1] : "";
  if (size != "tiny" && size != "base") {
    std::cerr << "usage: random-bert tiny|base DIR\n";
    return 2;
  }
  weir::require(!std::filesystem::exists(argv[2]) || std::filesystem::is_empty(argv[2]), argv[2], " exists");
  weir::test::TinyBert bert;
  if (size == "base") bert = {.width = 768, .layers = 12, .heads = 12, .inner_width = 3072, .positions = 512};
  bert.write(argv[2]);
} catch (const std::exception& error) {
  std::cerr << "random-bert: " << error.what() << '\n';
  return 1;
}
