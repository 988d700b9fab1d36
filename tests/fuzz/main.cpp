// The entry points of libFuzzer. scripts/fuzz names the target, and a folder for its seeds and dictionary.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/threads.h"
#include "tests/fuzz/targets.h"

namespace weir::fuzz {
namespace {

Target target;
std::string scratch;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  require(value != nullptr, name, " is not set; run scripts/fuzz");
  return value;
}

void prepare() {
  const std::vector<Target> all = targets();
  const auto found = std::ranges::find(all, variable("WEIR_FUZZ_TARGET"), &Target::name);
  require(found != all.end(), "there is no such target");
  target = *found;
  scratch = variable("WEIR_FUZZ_SCRATCH");
  set_thread_count(1);

  const std::string folder = variable("WEIR_FUZZ_FOLDER");
  std::filesystem::create_directories(folder + "/corpus");
  for (std::size_t seed = 0; seed < target.seeds.size(); ++seed) {
    std::ofstream(join(folder, "/corpus/seed-", seed), std::ios::binary) << target.seeds[seed];
  }
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::ofstream dictionary(folder + "/dictionary");
  for (const std::string& word : target.words) {
    dictionary << '"';
    for (const unsigned char byte : word) dictionary << "\\x" << kHex[byte / 16] << kHex[byte % 16];
    dictionary << "\"\n";
  }
}

}  // namespace
}  // namespace weir::fuzz

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  weir::fuzz::prepare();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weir::fuzz::target.check({reinterpret_cast<const char*>(data), size}, weir::fuzz::scratch);
  return 0;
}
