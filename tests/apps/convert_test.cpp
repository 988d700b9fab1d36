// `weir-data convert`, called as a user calls it.

#include "io/text.h"
#include "tests/apps/programs.h"

namespace weir {
namespace {

TEST_F(Programs, ConvertGivesTheSplitOfTraining) {
  const std::string settings = " --seed 3 --set test_share=0.3";
  succeed("weir-train mlp flows.csv --out run --epochs 1" + settings);
  const std::string text = succeed("weir-data convert flows.csv" + settings);
  EXPECT_NE(text, succeed("weir-data convert flows.csv --seed 4 --set test_share=0.3"));

  // Scoring just the rows that are marked as the test part must repeat the run's own result.
  const std::string flows = read("flows.csv");
  const std::vector<std::string_view> lines = io::split(flows, '\n');
  std::string held_out = join(lines.front(), "\n");
  for (const std::string_view line : io::split(text, '\n')) {
    const std::vector<std::string_view> cells = io::split(line, ',');
    if (cells.size() > 1 && cells[1] == "test")
      held_out += join(lines.at(std::stoul(std::string(cells[0]))), "\n");
  }
  save("held-out.csv", held_out);
  const json scores = json::parse(succeed("weir-eval run held-out.csv --json"));
  EXPECT_NEAR(scores["flows"].get<double>(), 300, 10);
  EXPECT_EQ(scores["classes"], metrics("run")["test"]["classes"]);
  expect_refusal("weir-data convert flows.csv --set tset_share=0.3", 2, "tset_share");
}

TEST_F(Programs, ConvertKeepsTextAsText) {
  save("odd.csv", "size,kind,label\n0,\"a,\"\"b\",benign\n,=1+1,@dos\n");
  EXPECT_EQ(succeed("weir-data convert odd.csv --number size --category kind --label label"),
            "row,split,class,log1p(size),category(kind)\n"
            "1,training,benign,0,\"a,\"\"b\"\n"
            "2,training,\"'@dos\",,\"'=1+1\"\n");
}

}  // namespace
}  // namespace weir
