// The programs, called as a user calls them.

#include "tests/apps/programs.h"

#include <chrono>
#include <csignal>

#include "engine/random.h"
#include "engine/stream.h"
#include "tests/harness/tiny_bert.h"

namespace weir {
namespace {

TEST_F(Programs, TrainThenEvaluate) {
  succeed("weir-data synth --flows 500 --seed 5 | gzip > other.csv.gz");
  succeed(
      join("weir-train hgat-lstm flows.csv --test other.csv.gz --out run --epochs 20 --batch 4 --set "
           "learning_rate=0.01",
           kSmall));
  const json scores = json::parse(succeed("weir-eval run other.csv.gz --json"));
  EXPECT_EQ(scores, metrics("run")["test"]);
  EXPECT_EQ(scores["flows"], 500);
  EXPECT_GT(scores["binary"]["macro_f1"], 0.9);
  EXPECT_GT(scores["shuffled"]["accuracy"], 0.85);
  EXPECT_GT(metrics("run")["train"]["flows_per_second"], 0);
  for (const char* figure : {"Confusion matrix", "ROC curves", "Precision and recall", "Feature importance",
                             "Attention over a window", "t-SNE of the embeddings", "Accuracy against latency",
                             "Training loss", "What the data check found"})
    EXPECT_THAT(read("run/report.html"), HasSubstr(figure));
  EXPECT_LT(json::parse(succeed("weir-eval run flows.csv --json"))["unseen"]["flows"].get<Index>(), 400);
  EXPECT_EQ(json::parse(succeed("weir-eval run/model.safetensors other.csv.gz --json"))["classes"],
            scores["classes"]);
}

TEST_F(Programs, TriFusionScoresWithoutItsTextModelUntilAPromptIsNew) {
  test::TinyBert().write(path("bert"));
  test::TinyBert{.layers = 1}.write(path("other-bert"));
  save("prompts.toml", "mining = 'Someone mines coins on our servers.'\n");
  const std::string no_cache = "env -u HF_HUB_CACHE -u HF_HOME -u XDG_CACHE_HOME HOME=/nowhere ";
  expect_refusal(no_cache + "weir-train trifusion flows.csv --out run", 1, "scripts/fetch-model");
  expect_refusal("weir-train mlp flows.csv --out run --prompts prompts.toml", 2, "takes no prompts");

  succeed(
      "weir-train trifusion flows.csv --test flows.csv --text-model bert --out run --epochs 8 --batch 64 "
      "--set width=16 --set learning_rate=0.01");
  const json scores = json::parse(succeed(no_cache + "weir-eval run flows.csv --json"));
  EXPECT_EQ(scores, metrics("run")["test"]);
  EXPECT_GT(scores["binary"]["macro_f1"], 0.85);

  const std::string with_prompts = no_cache + "weir-eval run flows.csv --json --prompts prompts.toml";
  EXPECT_NE(json::parse(succeed(with_prompts + " --text-model bert"))["classes"], scores["classes"]);
  expect_refusal(with_prompts, 1, "scripts/fetch-model");
  expect_refusal(with_prompts + " --text-model other-bert", 1,
                 "not the one that this detector was trained with");
}

TEST_F(Programs, ModelsOfFormatOneKeepTheirScores) {
  const std::string stored = WEIR_SOURCE_DIR "/tests/apps/stored/";
  const json all = json::parse(io::read_file(stored + "scores.json"));
  ASSERT_EQ(all.size(), 4);
  for (const auto& [model, expected] : all.items()) {
    const json scores = json::parse(succeed(
        join("weir-eval '", stored, model, ".safetensors' '", stored, "flows.csv' --json --precision fp32")));
    EXPECT_EQ(scores["confusion"], expected["confusion"]) << model;
    EXPECT_NEAR(scores["binary"]["roc_auc"].get<double>(), expected["roc_auc"].get<double>(), 1e-3) << model;
  }
}

TEST_F(StoredModels, BaselinesOfFormatOneKeepTheirScores) {
  const std::string stored = WEIR_SOURCE_DIR "/tests/apps/stored/";
  const json all = json::parse(io::read_file(stored + "baselines/scores.json"));
  ASSERT_EQ(all.size(), 14);
  for (const auto& [model, expected] : all.items()) {
    const std::vector<json> found =
        verdicts(join("weir-detect '", stored, "baselines/", model, ".safetensors' '", stored,
                      "flows.csv' --precision fp32 --device cpu"));
    for (std::size_t row = 0; row < expected.size(); ++row)
      EXPECT_NEAR(found.at(row)["score"].get<double>(), expected[row].get<double>(), 1e-4) << model;
  }
}

TEST_F(StoredModels, ADamagedModelIsRefusedByName) {
  const std::string bytes = read("calibrated");
  const auto refused = [&](const std::string& content, const std::string& words) {
    save("damaged", content);
    expect_refusal("weir-detect damaged flows.csv", 1, "damaged: " + words);
  };
  const auto changed = [&](std::size_t place, char letter) {
    return std::string(bytes).replace(place, 1, 1, letter);
  };
  refused(bytes.substr(0, 100), "the file is cut off");
  refused(bytes.substr(0, bytes.size() - 1), "tensor \"profile.benign_code\": the file is cut off");
  refused(changed(bytes.find('1', bytes.find("weir_format")), '2'), "the model has format 2");
  refused(changed(bytes.find("ddos"), 'D'), "the file was altered");
  for (const std::size_t place :
       {bytes.find('.', bytes.find("threshold")) + 1, bytes.size() - 2000, bytes.size() - 1})
    refused(changed(place, static_cast<char>(bytes[place] ^ 1)), "the file was altered");
}

TEST_F(Programs, OneSeedGivesOneModelFile) {
  const std::string train = join("weir-train hgat-lstm flows.csv --epochs 1 --threads 2", kSmall);
  succeed(join(train, " --out a && ", train, " --out b && ", train, " --out c --seed 1"));
  EXPECT_TRUE(read("a/model.safetensors") == read("b/model.safetensors"));
  EXPECT_FALSE(read("a/model.safetensors") == read("c/model.safetensors"));
}

TEST_F(Programs, TwentyKillsChangeNoByte) {
  const std::string train = join(
      "weir-train hgat-lstm flows.csv --epochs 3 --batch 32 --threads 1 --set test_share=0 --save-every 0 "
      "--resume",
      kSmall, " --out ");
  const auto start = std::chrono::steady_clock::now();
  succeed(train + "unbroken");
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;
  const auto check = [&] {
    EXPECT_TRUE(read("run/model.safetensors") == read("unbroken/model.safetensors"));
    EXPECT_EQ(metrics("run")["train"]["epochs"], metrics("unbroken")["train"]["epochs"]);
    EXPECT_EQ(succeed("ls -A run && rm -r run"), succeed("ls -A unbroken"));
  };
  for (Index kills = 0, turn = 0; kills < 20 && !HasFailure(); ++turn) {
    const double moment = 0.001 + 0.6 * whole.count() * RandomKey(0).uniform(turn);
    const Outcome outcome = call(join("timeout --foreground -s KILL ", moment, " ", train, "run"));
    if (outcome.status == 128 + SIGKILL || outcome.status == 124) {
      ++kills;
      continue;
    }
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    check();
  }
  succeed(train + "run");
  check();
}

TEST_F(Programs, CtrlCSavesAndExits) {
  save("stop.sh",
       "weir-train mlp flows.csv --epochs 100000 --save-every 0 --device cpu --out run & trainer=$!\n"
       "until [ -e run/checkpoint.safetensors ]; do sleep 0.01; done\n"
       "kill -INT $trainer; wait $trainer\n");
  const Outcome outcome = call("timeout 60 sh stop.sh");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("stopped and saved after step"));
  EXPECT_EQ(json::parse(succeed("weir-eval run flows.csv --json"))["flows"], 1000);
}

TEST_F(Programs, FlagsBeatSetWhichBeatsTheConfigFile) {
  save("small.toml", "width = 8\ndropout = 0.5\nepochs = 9\n");
  succeed(
      "weir-train mlp flows.csv --out run --config small.toml --set dropout=0.25 --set epochs=5 --epochs 1");
  const json settings = metrics("run")["settings"];
  EXPECT_EQ(settings["width"], "8");
  EXPECT_EQ(settings["dropout"], "0.25");
  EXPECT_EQ(settings["epochs"], "1");
}

TEST_F(Programs, CudaFollowsTheCpuOrSaysWhyNot) {
  const std::string train =
      join("head -n 200 flows.csv > few.csv && weir-train hgat-lstm few.csv --epochs 1 --batch 4", kSmall);
  if (!why_no_gpu().empty()) {
    expect_refusal(train + " --out run --device cuda", 1, "cannot use a GPU: ");
    return;
  }
  for (const auto& [precision, tolerance] : {std::pair{"fp32", 1e-4}, std::pair{"auto", 0.02}}) {
    const auto loss_on = [&, name = precision](std::string_view device) {
      succeed(join(train, " --precision ", name, " --device ", device, " --out ", device, name));
      return metrics(join(device, name))["train"]["loss"].get<double>();
    };
    EXPECT_NEAR(loss_on("cuda"), loss_on("cpu"), tolerance) << precision;
  }
}

TEST_F(Programs, BadInputGivesOneLineAndLeavesNoRun) {
  succeed("sed '5s/,[^,]*,[^,]*,[^,]*$//' flows.csv > short.csv");
  succeed("awk -F, -v OFS=, 'NR == 7 { $7 = \"many\" } 1' flows.csv > text.csv");
  succeed("grep -iE 'benign|attack' flows.csv > quiet.csv");
  succeed("sed 's/,[^,]*,[^,]*$//' flows.csv > unlabelled.csv");
  const std::string train = "weir-train hgat-lstm --out run ";
  expect_refusal(train + "absent.csv", 1, "absent.csv");
  expect_refusal(train + "flows.csv --test absent.csv", 1, "absent.csv");
  expect_refusal(train + "short.csv", 1, "short.csv, line 5");
  expect_refusal(train + "text.csv", 1, "text.csv, line 7");
  expect_refusal(train + "quiet.csv", 1, "benign");
  expect_refusal(train + "unlabelled.csv", 1, "no labels");
  expect_refusal(train + "flows.csv --set windw=4", 2, "window");
  expect_refusal(train + "flows.csv --set window=0", 2, "window");
  expect_refusal(train + "flows.csv --device tpu", 2, "tpu");
  expect_refusal("weir-train resnet flows.csv --out run", 2, "resnet");
  expect_refusal("weir-eval nowhere flows.csv", 1, "nowhere");
  expect_refusal("weir-eval flows.csv flows.csv", 1, "flows.csv");
  EXPECT_FALSE(std::filesystem::exists(path("run")));
}

TEST_F(Programs, AnExistingRunIsLeftAlone) {
  save("run/model.safetensors", "precious");
  expect_refusal("weir-train mlp flows.csv --out run", 1, "run already exists");
  EXPECT_EQ(read("run/model.safetensors"), "precious");
}

TEST_F(Programs, HelpListsTheSettings) {
  EXPECT_THAT(succeed("weir-train --help"),
              testing::AllOf(HasSubstr("lstm_width"), HasSubstr("--precision")));
  EXPECT_THAT(succeed("weir-eval --version"), testing::ContainsRegex("[0-9]+[.][0-9]+[.][0-9]+"));
}

TEST_F(Programs, ScoresNslKddsOwnTestFile) {
  const char* data = std::getenv("WEIR_DATA_DIR");
  if (data == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  if (kEmulated) GTEST_SKIP() << "the release build runs this";
  succeed(join("weir-train hgat-lstm '", data, "/nsl-kdd/KDDTrain+.txt.gz' --out run --epochs 2", kSmall));
  EXPECT_GT(metrics("run")["test"]["accuracy"], 0.98);
  const json scores = json::parse(succeed(join("weir-eval run '", data, "/nsl-kdd/KDDTest+.txt.gz' --json")));
  EXPECT_GT(scores["accuracy"], 0.7);
  EXPECT_LT(scores["accuracy"], 0.9) << "a score this high means a leak";
  EXPECT_EQ(scores["classes"]["r2l"]["support"], 2754);
}

}  // namespace
}  // namespace weir
