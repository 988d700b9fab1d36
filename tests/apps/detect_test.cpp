// weir-detect on files and on pipes, and the checks that an evaluation makes.

#include <map>
#include <sstream>

#include "engine/stream.h"
#include "io/safetensors.h"
#include "tests/apps/programs.h"
#include "tests/harness/captures.h"

namespace weir {
namespace {

using Detect = StoredModels;

TEST_F(Detect, OnFilesItWritesTheVerdictsThatEvalMeasuresWithOrWithoutLabels) {
  succeed("sed 's/,[^,]*,[^,]*$//' flows.csv > unlabelled.csv");
  for (const char* model : {"mlp", "hgat-lstm", "trifusion"}) {
    const std::vector<json> all = verdicts(join("weir-detect ", model, " flows.csv"));
    ASSERT_EQ(all.size(), 1000);
    EXPECT_EQ(verdicts(join("weir-detect ", model, " unlabelled.csv")), all) << model;

    std::istringstream lines(read("flows.csv"));
    std::string line;
    std::getline(lines, line);
    std::map<std::pair<std::string, std::string>, Index> confusion;
    std::vector<json> alerts;
    for (Index row = 0; std::getline(lines, line); ++row) {
      const json& verdict = all.at(row);
      ASSERT_EQ(verdict["row"], row + 1);
      ASSERT_THAT(line, testing::StartsWith(join(verdict["source"].get<std::string>(), ",",
                                                 verdict["source_port"].dump(), ",",
                                                 verdict["destination"].get<std::string>(), ",",
                                                 verdict["destination_port"].dump(), ",")));
      ++confusion[{line.substr(line.rfind(',') + 1), verdict["class"]}];
      if (verdict["class"] != "benign") alerts.push_back(verdict);
      ASSERT_TRUE(verdict["class"] == "benign" || verdict["score"] >= 0.5) << verdict;
    }
    const json measured = json::parse(succeed(join("weir-eval ", model, " flows.csv --json")))["confusion"];
    for (const json& truth : measured) {
      for (std::size_t i = 0; i < measured.size(); ++i)
        EXPECT_EQ(truth["predicted"][i], (confusion[{truth["class"], measured[i]["class"]}])) << model;
    }
    EXPECT_EQ(verdicts(join("weir-detect ", model, " flows.csv --alerts-only")), alerts);
  }
}

TEST_F(Detect, OnlyAPortableModelScoresCaptures) {
  using namespace captures;
  Capture capture;
  for (Index port = 1; port <= 40; ++port) {
    capture.add(static_cast<double>(port), ip("10.0.0.1", "10.0.0.2", kTcp, tcp(5000, port, kSyn)));
    capture.add(static_cast<double>(port), ip("10.0.0.3", "10.0.0.2", kUdp, udp(5000 + port, 53, 40)));
  }
  save("scan.pcap", capture.bytes);
  const Outcome refused = call("weir-detect mlp scan.pcap");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.errors, HasSubstr("retrain it with --set features=portable"));

  succeed("weir-train mlp flows.csv --set features=portable --epochs 1 --out portable");
  const std::string verdicts = succeed("weir-detect portable scan.pcap");
  EXPECT_EQ(std::ranges::count(verdicts, '\n'), 80);
  EXPECT_THAT(verdicts, HasSubstr(R"("source":"10.0.0.1","source_port":5000,"destination":"10.0.0.2",)"
                                  R"("destination_port":1,"protocol":"tcp","time":1700000001})"));
  EXPECT_EQ(succeed("gzip < scan.pcap | weir-detect portable | cut -d, -f1,2,4-"),
            succeed("weir-detect portable scan.pcap | cut -d, -f1,2,4-"));

  // Its flows are labelled by a rule, and the model of those reads NetFlow.
  succeed("weir-data meter scan.pcap | sed '1s/$/,label/; s/,2$/&,scan/; s/,0$/&,benign/' > labelled.csv");
  succeed("weir-train mlp labelled.csv --epochs 30 --out learnt");
  EXPECT_EQ(metrics("learnt")["test"]["accuracy"], 1);
  EXPECT_EQ(json::parse(succeed("weir-eval learnt flows.csv --json"))["flows"], 1000);
}

TEST_F(Detect, ABacklogOnAPipeHasTheWindowsOfAFile) {
  const std::vector<json> from_file = verdicts("weir-detect hgat-lstm flows.csv --precision fp32");
  const std::vector<json> piped =
      verdicts("cat flows.csv | weir-detect hgat-lstm --precision fp32 --wait 60000");
  ASSERT_EQ(piped.size(), from_file.size());
  for (std::size_t row = 0; row < piped.size(); ++row) {
    ASSERT_EQ(piped[row]["row"], row + 1);
    ASSERT_EQ(piped[row]["source"], from_file[row]["source"]);
    ASSERT_NEAR(piped[row]["score"].get<double>(), from_file[row]["score"].get<double>(), 1e-4);
  }
}

TEST_F(Detect, TriFusionOnAPipeMostlyAgreesWithTheFile) {
  const std::vector<json> from_file = verdicts("weir-detect trifusion flows.csv");
  const std::vector<json> piped = verdicts("cat flows.csv | weir-detect trifusion -");
  ASSERT_EQ(piped.size(), 1000);
  Index same = 0;
  for (std::size_t row = 0; row < piped.size(); ++row)
    same += piped[row]["class"] == from_file[row]["class"] ? 1 : 0;
  EXPECT_GT(same, 900);
}

TEST_F(Detect, ABadLineStopsAFileButNotAPipe) {
  succeed("sed '5s/,[^,]*,[^,]*,[^,]*$//' flows.csv > short.csv");
  expect_refusal("weir-detect mlp short.csv --format csv", 1, "short.csv, line 5");
  const Outcome outcome = call("cat short.csv | weir-detect mlp -");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("line 5"));
  const std::vector<json> rest = parse_lines(outcome.out);
  ASSERT_EQ(rest.size(), 999);
  EXPECT_EQ(rest[3]["row"], 5);
}

TEST_F(Detect, ALivePipeGetsPartWindowsAndEndsCleanlyOnASignal) {
  for (const char* signal : {"INT", "TERM"}) {
    const Outcome outcome =
        while_live("live", join("head -n 4 flows.csv >&3; await 3; sed -n 5p flows.csv >&3; await 4; kill -",
                                signal, " $reader"));
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_EQ(parse_lines(read("live")).size(), 4);
  }
}

TEST_F(Detect, ALiveMeterWritesItsOpenFlowsOnASignal) {
  using namespace captures;
  const auto query = [](Index port) { return ip("10.0.0.3", "10.0.0.2", kUdp, udp(port, 53, 40)); };
  save("live.pcap", Capture().add(0, query(1)).add(1000, query(2)).bytes);  // the second ends the first
  const Outcome outcome =
      while_live("live", "cat live.pcap >&3; await 2; kill -INT $reader", "weir-data meter -");
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(read("live"), HasSubstr("10.0.0.3,2,"));
}

TEST_F(Detect, AFlowThatComesAloneIsScoredBehindTheFlowsBeforeIt) {
  const std::string settings = io::SafetensorsFile(path("hgat-lstm")).metadata("settings");
  const Index window = std::stoi(json::parse(settings)["window"].get<std::string>());
  const Outcome outcome =
      while_live("live", "head -n 41 flows.csv >&3; await 40; sed -n 42p flows.csv >&3; exec 3>&-");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  succeed(join("sed -n '1p;", 43 - window, ",42p' flows.csv > window.csv"));
  EXPECT_NEAR(parse_lines(read("live")).at(40)["score"].get<double>(),
              verdicts("weir-detect hgat-lstm window.csv --device cpu").back()["score"].get<double>(), 1e-6);
}

TEST_F(Detect, AClosedOutputEndsItQuietlyAndAFullDiskDoesNot) {
  succeed("mkfifo verdicts");
  const Outcome idle = while_live("verdicts", "head -n 2 flows.csv >&3; head -n 1 verdicts");
  EXPECT_EQ(idle.status, 0);
  EXPECT_EQ(idle.errors, "");
  EXPECT_EQ(parse_lines(idle.out).size(), 1);
  EXPECT_EQ(succeed("(weir-detect mlp flows.csv flows.csv; echo $? > status) | head -c 1; cat status"),
            "{0\n");
  expect_refusal("weir-detect mlp flows.csv > /dev/full", 1, "No space left");
}

TEST_F(Detect, ANewClassIsAnAttackAndIsNamed) {
  succeed("sed 's/,ddos$/,teleport/' flows.csv > new.csv");
  const json known = json::parse(succeed("weir-eval mlp flows.csv --json"));
  const json with_new = json::parse(succeed("weir-eval mlp new.csv --json"));
  EXPECT_EQ(with_new["binary"], known["binary"]);
  EXPECT_EQ(with_new["classes"]["teleport"]["support"], known["classes"]["ddos"]["support"]);
  EXPECT_THAT(with_new["new_classes"], testing::Contains("teleport"));
  EXPECT_THAT(succeed("weir-eval mlp new.csv"), HasSubstr("never saw the class 'teleport'"));
}

TEST_F(Detect, WhatStandsInForAnAddressFitsOneLine) {
  succeed("cut -d, -f 2,4- flows.csv > bare.csv");
  EXPECT_EQ(succeed("weir-detect mlp bare.csv --format csv | wc -l"), "1001\n");
  const json group = verdicts("weir-detect mlp bare.csv --summary").at(0);
  EXPECT_THAT(group["source"].get<std::string>(), testing::MatchesRegex("from [0-9]+ [0-9]+"));
  EXPECT_THAT(group["destination"].get<std::string>(), testing::MatchesRegex("to [0-9]+"));
}

TEST_F(Detect, AModelReadsATableOfNoKnownLayoutAsItDidInTraining) {
  succeed("cut -d, -f 1,3,5,7-10,45 flows.csv | sed '1s/.*/src,dst,proto,a,b,c,d,label/' > own.csv");
  succeed("weir-train mlp own.csv --out run --epochs 1 --set width=8 --category b");
  const std::vector<json> few =
      verdicts("head -n 3 own.csv | cut -d, -f 1-7 | weir-detect run --precision fp32");
  ASSERT_EQ(few.size(), 2);
  EXPECT_NEAR(few[1]["score"].get<double>(),
              verdicts("weir-detect run own.csv --precision fp32").at(1)["score"].get<double>(), 1e-5);
}

TEST_F(Detect, SortedFlowsWithTimesTeachNoShortcut) {
  succeed(
      "(echo time,src,dst,proto,a,b,c,d,flags,label; tail -n +2 flows.csv | cut -d, -f 1,3,5,7-11,44 | "
      "sort -s -t, -k 9,9 | awk '{ print 1700000000 + NR \",\" $0 }') > sorted.csv");
  const Outcome outcome = call(join(
      "weir-train hgat-lstm sorted.csv --out run --epochs 20 --batch 4 --set learning_rate=0.01", kSmall));
  EXPECT_THAT(outcome.errors, HasSubstr("sorted by label"));
  EXPECT_THAT(read("run/report.html"), HasSubstr("sorted by label"));
  const json scores = metrics("run")["test"];
  EXPECT_GT(scores["shuffled"]["accuracy"], 0.85);
  EXPECT_EQ(scores["lone_attacks"]["flows"], scores["classes"]["attack"]["support"]);
  EXPECT_GT(scores["lone_attacks"]["recall"], 0.6);
}

TEST_F(Detect, RealFilesTrainAndScore) {
  const char* data = std::getenv("WEIR_DATA_DIR");
  if (data == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  if (kEmulated) GTEST_SKIP() << "the release build runs this";
  const auto train = [&](std::string_view run, std::string_view name) {
    succeed(join("weir-train hgat-lstm '", data, "/", name, "' --epochs 3 --set learning_rate=0.01 --out ",
                 run, kSmall));
    return metrics(run)["test"];
  };
  const json sorted = train("unsw", "unsw-nb15/UNSW_NB15_training-set.csv.gz");
  EXPECT_GT(sorted["accuracy"], 0.75);
  EXPECT_NEAR(sorted["accuracy"].get<double>(), sorted["shuffled"]["accuracy"].get<double>(), 0.01);

  const std::string log = "zeek/iot23-capture-34-1.conn.log.labeled.gz";
  EXPECT_GT(train("iot", log)["lone_attacks"]["recall"], 0.9);
  const std::vector<json> piped = verdicts(join("zcat '", data, "/", log, "' | weir-detect iot"));
  ASSERT_EQ(piped.size(), 23145);
  EXPECT_TRUE(piped[0].contains("id") && piped[0].contains("time")) << piped[0];
}

}  // namespace
}  // namespace weir
