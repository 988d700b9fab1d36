#include "engine/random.h"
#include "io/text.h"
#include "tests/fuzz/targets.h"
#include "tests/harness/support.h"

namespace weir::fuzz {
namespace {

/// Up to three edits, each of which puts a word, a byte or a piece of the seed in place of a few bytes.
std::string damaged(std::string input, const Target& target, RandomKey key) {
  Index draws = 0;
  const auto below = [&](std::size_t bound) { return key.below(static_cast<Index>(bound), draws++); };
  for (Index edits = 1 + below(3); edits > 0; --edits) {
    const Index piece_start = below(input.size());
    const std::string choices[] = {target.words[below(target.words.size())],
                                   std::string(1, static_cast<char>(below(256))),
                                   input.substr(piece_start, below(40)), ""};
    const Index at = 1 + below(input.size());
    const std::string& added = choices[below(4)];
    input.replace(at, below(2) == 0 ? added.size() : below(4), added);
  }
  return input;
}

using Properties = FolderTest;

TEST_F(Properties, HoldForSeedsAndTheirDamagedCopies) {
  constexpr Index kTrials = 600;
  for (const Target& target : targets()) {
    for (const std::string& seed : target.seeds)
      EXPECT_TRUE(target.check(seed, folder())) << io::json_string(seed);
    Index accepted = 0;
    for (Index trial = 0; trial < kTrials; ++trial) {
      const std::string input =
          damaged(target.seeds[trial % target.seeds.size()], target, RandomKey(5).fork(trial));
      EXPECT_NO_THROW(accepted += target.check(input, folder())) << io::json_string(input);
    }
    EXPECT_GT(accepted, kTrials / 10) << target.name;
    EXPECT_LT(accepted, kTrials * 9 / 10) << target.name;
  }
}

}  // namespace
}  // namespace weir::fuzz
