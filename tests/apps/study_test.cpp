// weir-study, called as a user calls it.

#include <cmath>
#include <sstream>

#include "io/text.h"
#include "tests/apps/programs.h"
#include "tests/harness/tiny_bert.h"

namespace weir {
namespace {

using testing::AllOf;
using testing::Not;
using Cells = std::vector<std::string>;

constexpr const char* kGrid = R"(
seeds = [0, 1]
[data]
sim = "flows.csv"
[settings]
epochs = 2
[[variant]]
model = "mlp"
grid.width = [4, 8]
claims.accuracy = [12.5, nan]
)";

class Studies : public Programs {
 protected:
  Studies() { save("grid.toml", kGrid); }

  /// What the call writes to standard error.
  std::string study(const std::string& flags) const {
    const Outcome outcome = call("weir-study --threads 1 --no-figures --out study " + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return outcome.errors;
  }

  /// A column of a CSV file, in the rows that hold `words`.
  Cells column(std::string_view file, const std::string& name, const std::string& words = "") const {
    std::istringstream lines(read(file));
    Cells header;
    Cells found;
    for (std::string line; std::getline(lines, line);) {
      Cells cells(1);
      bool quoted = false;
      for (const char letter : line) {
        quoted = quoted != (letter == '"');
        letter == ',' && !quoted ? void(cells.emplace_back()) : cells.back().push_back(letter);
      }
      if (header.empty()) {
        header = cells;
      } else if (line.find(words) != std::string::npos) {
        found.push_back(cells.at(std::ranges::find(header, name) - header.begin()));
      }
    }
    return found;
  }
};

TEST_F(Studies, ARunScoresAsWeirTrainDoesAndTablesHoldMeanAndSpread) {
  const std::string printed = succeed("weir-study grid.toml --out study --threads 1");
  succeed("weir-train mlp flows.csv --out run --epochs 2 --set width=8 --seed 1");
  const Cells runs = column("study/runs.csv", "accuracy", "mlp, width=8");
  ASSERT_EQ(runs.size(), 2);
  const double first = std::stod(runs[0]);
  const double second = std::stod(runs[1]);
  EXPECT_NEAR(second, 100 * metrics("run")["test"]["accuracy"].get<double>(), 1e-6);
  ASSERT_NE(first, second);
  const auto estimate = [&](const char* name, const char* row) {
    return std::stod(column("study/tables.csv", name, join(row, ",sim,accuracy,")).at(0));
  };
  EXPECT_NEAR(estimate("mean", "width=8\",mlp"), (first + second) / 2, 1e-6);
  EXPECT_NEAR(estimate("std", "width=8\",mlp"), std::abs(first - second) / std::sqrt(2), 1e-6);
  EXPECT_EQ(estimate("paper", "width=4\",mlp"), 12.5);
  const json test = metrics("run")["test"];
  EXPECT_NEAR(estimate("mean", "Larger class,"),
              100 * test["classes"]["benign"]["support"].get<double>() / test["flows"].get<double>(), 1e-6);

  EXPECT_EQ(printed, read("study/tables.md"));
  for (const char* file : {"study/tables.md", "study/tables.tex", "study/report.html"})
    EXPECT_THAT(read(file), AllOf(HasSubstr("Larger class"), HasSubstr("12.50"))) << file;
  EXPECT_THAT(read("study/report.html"), AllOf(HasSubstr("Accuracy against latency"), HasSubstr("t-SNE"),
                                               HasSubstr("1000 flows in the layout"), Not(HasSubstr("://"))));
}

TEST_F(Studies, OneRunScoresItsHeldOutSplitAndOtherDataWhichHasAMeanOfItsOwn) {
  succeed("weir-data synth --flows 300 --seed 3 > other.csv");
  save("both.toml", R"(
task = {train = "own", test = ["other", "own", "again", "twin"]}
data = {own = "flows.csv", other = "other.csv", again = "other.csv", twin = "flows.csv"}
variant = {model = "mlp", settings = {epochs = 2, width = 8}, claims.macro_f1 = [10, 99, 20, 60]})");
  EXPECT_THAT(study("both.toml"), HasSubstr("1 of the study's 1 run"));
  succeed("weir-train mlp flows.csv --test other.csv --out run --epochs 2 --set width=8");
  EXPECT_EQ(column("study/runs.csv", "task").at(1), "own");
  const Cells scores = column("study/runs.csv", "macro_f1");
  EXPECT_NEAR(std::stod(scores.at(0)), 100 * metrics("run")["test"]["macro_f1"].get<double>(), 1e-6);
  EXPECT_NEAR(std::stod(scores.at(1)), 100 * metrics("run")["held_out"]["macro_f1"].get<double>(), 1e-6);

  const std::string tables = read("study/tables.md");
  ASSERT_THAT(tables, testing::StartsWith("## Mean of 3 tests on other data"));
  const std::size_t claim = tables.find(" | 30.00 |");
  ASSERT_NE(claim, std::string::npos);
  EXPECT_NEAR(std::stod(tables.substr(tables.rfind('|', claim) + 1)),
              (std::stod(scores.at(0)) + std::stod(scores.at(2)) + std::stod(scores.at(3))) / 3, 0.006);
}

TEST_F(Studies, ShardsAddUpAndOnlyWhatChangedRunsAgain) {
  EXPECT_THAT(study("grid.toml --shard 2/3"), HasSubstr("1 of the study's 4 runs"));
  EXPECT_THAT(read("study/tables.md"), HasSubstr("(1/2)"));
  EXPECT_THAT(study("grid.toml --tables-only"), Not(HasSubstr("reading")));
  study("grid.toml --shard 1/3");
  study("grid.toml --shard 3/3");
  succeed("weir-study grid.toml --out whole --no-figures --threads 1");
  EXPECT_EQ(read("study/tables.md"), read("whole/tables.md"));

  succeed("mkdir moved && cp flows.csv moved && truncate -s 50 study/cells/$(ls study/cells | head -1)");
  EXPECT_THAT(study("grid.toml --data moved"), HasSubstr("1 of the study's 4"));
  EXPECT_THAT(study("grid.toml --seeds 3"), HasSubstr("2 of the study's 6"));
  for (const char* change :
       {"--set dropout=0.2", "--rows 300", "--precision fp32", "--label Label", "--idle-timeout 30"})
    EXPECT_THAT(study(join("grid.toml --seeds 1 ", change)), HasSubstr("2 of the study's 2")) << change;
  succeed(
      "sed -i '2s/,6,/,7,/;3s/,6,/,7,/;4s/,6,/,7,/' moved/flows.csv && touch -r flows.csv moved/flows.csv");
  EXPECT_THAT(study("grid.toml --data moved"), HasSubstr("4 of the study's 4"));
  EXPECT_THAT(study("grid.toml"), HasSubstr("0 of the study's 4"));
  EXPECT_EQ(read("study/tables.md"), read("whole/tables.md"));
}

TEST_F(Studies, FailuresLoseNothingElseAndEachDatasetIsReadOnce) {
  succeed("weir-data synth --flows 300 --seed 3 | gzip > other.csv.gz; echo nonsense > broken.csv");
  save("mixed.toml", R"(
task = [{train = "broken"}, {train = "a", test = "b"}, {train = "absent"}, {train = "b", test = "a"}]
data = {a = "flows.csv", b = "other.csv", broken = "broken.csv", absent = "absent.csv"}
settings = {epochs = 1, width = 4}
variant = [{name = "one fold", model = "mlp", settings.folds = 1}, {name = "=<b>|_", model = "mlp"}])");
  const Outcome outcome = call("weir-study mixed.toml --out study --no-figures --threads 1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, AllOf(HasSubstr("6 runs failed"), HasSubstr("--dataset 'absent=PATH'")));
  for (const char* read_once : {"reading a\n", "reading b\n", "reading broken\n"})
    EXPECT_EQ(outcome.errors.size() - io::replace_all(outcome.errors, read_once, "").size(),
              std::string_view(read_once).size());
  EXPECT_EQ(column("study/runs.csv", "name"), Cells(2, R"("'=<b>|_")"));
  EXPECT_THAT(read("study/report.html"), AllOf(HasSubstr("at least 2 folds"), HasSubstr("=&lt;b&gt;|_")));
  EXPECT_THAT(call("weir-study mixed.toml --out study --no-figures").errors, HasSubstr("4 of the study's 8"));
}

TEST_F(Studies, ASampleOfAHugeGridCanBeExtendedAndFoldsMultiply) {
  std::string text = "sample = 2\ndata.sim = 'flows.csv'\n[[variant]]\nmodel = 'mlp'\n";
  for (const char* key : {"width", "batch", "quantiles", "categories", "fewest_steps"})
    text += join("grid.", key, " = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]\n");
  save("huge.toml", text);
  const std::string flags = "huge.toml --epochs 1 --rows 100 --set folds=3";
  EXPECT_THAT(study(flags), HasSubstr("6 of the study's 6"));
  EXPECT_EQ(column("study/runs.csv", "fold"), (Cells{"0", "1", "2", "0", "1", "2"}));
  EXPECT_THAT(study(flags + " --sample 3"), HasSubstr("3 of the study's 9"));
  EXPECT_THAT(read("study/tables.tex"), HasSubstr("cut to about 100 flows"));
  expect_refusal("weir-study huge.toml --out study --sample 200000", 2, "--sample");
}

TEST_F(Studies, WrongCallsAndFilesAreRefusedBeforeAnyWork) {
  for (const auto& [flags, words] : {std::pair("--shard 0/2", "from 1 to N"),
                                     {"--shard 2", "I/N"},
                                     {"--set lstm_width=4", "lstm_width"},
                                     {"--only nobody", "nobody"},
                                     {"--dataset other=flows.csv", "no dataset"},
                                     {"--dataset sim", "NAME=PATH"}})
    expect_refusal(join("weir-study grid.toml --out study ", flags), 2, words);
  for (const auto& [edit, words] : {std::pair("s/seeds/sedes/", "line 2: unknown key"),
                                    {"s/4, 8/4, 0/", "line 7: the setting width"},
                                    {"s/12.5, //", "line 7: claims.accuracy has 1 figure for 2 rows"},
                                    {"s/\\.accuracy/.acc/", "line 10: there is no metric"},
                                    {"s/mlp/nothing/", "no model named"},
                                    {"s/0, 1/1, 1/", "twice"},
                                    {"s/epochs =/epochs/", "line 6"}})
    expect_refusal(join("sed '", edit, "' grid.toml > bad.toml && weir-study bad.toml --out study"), 2,
                   words);
  expect_refusal("weir-study grid.toml --out study --data nowhere", 1, "nowhere/flows.csv");
  EXPECT_FALSE(std::filesystem::exists(path("study")));
  expect_refusal("weir-study grid.toml --out .", 1, "holds no study");
}

std::vector<std::string> shipped_studies() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(WEIR_SOURCE_DIR "/studies"))
    names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

class Shipped : public Studies, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Study, Shipped, testing::ValuesIn(shipped_studies()),
                         [](const auto& test) { return io::replace_all(test.param, "-", "_"); });

TEST_P(Shipped, RunsInMiniature) {
  test::TinyBert{.width = 8, .layers = 1, .inner_width = 8}.write(path("bert"));
  const std::string small =
      GetParam().starts_with("hgat") ? join(kSmall, " --rows 100 --set lstm_layers=1") : " --set batch=128";
  study(
      join("'" WEIR_SOURCE_DIR "/studies/", GetParam(),
           ".toml' --dataset '*=flows.csv' --text-model bert --epochs 1 --seeds 1", small,
           GetParam().starts_with("trifusion") || GetParam().ends_with("comparison") ? " --set width=8" : "",
           GetParam().ends_with("search") ? " --sample 2" : ""));
  const Cells accuracies = column("study/tables.csv", "mean", ",accuracy,");
  ASSERT_GE(accuracies.size(), 3);
  for (const std::string& accuracy : accuracies)
    EXPECT_THAT(std::stod(accuracy), AllOf(testing::Ge(0), testing::Le(100)));
  EXPECT_THAT(read("study/report.html"), AllOf(Not(HasSubstr("Not yet done")), Not(HasSubstr("Failed"))));
}

}  // namespace
}  // namespace weir
