// What turns verdicts into alerts for a person: thresholds, reasons, groups, and flows to label.

#include <map>
#include <set>

#include "engine/random.h"
#include "engine/stream.h"
#include "io/text.h"
#include "tests/apps/programs.h"

namespace weir {
namespace {

using testing::Not;

class Alerts : public StoredModels {
 protected:
  using Row = std::vector<std::string>;

  /// With the header, in lower case, as row 0.
  std::vector<Row> table(std::string_view name) const {
    const std::string text = io::lower_case(read(name));
    std::vector<Row> rows;
    for (const std::string_view line : io::split(io::trim(text), '\n')) {
      const std::vector<std::string_view> cells = io::split(line, ',');
      if (!cells.empty()) rows.emplace_back(cells.begin(), cells.end());
    }
    return rows;
  }

  static Index column(const std::vector<Row>& rows, const json& name) {
    return std::ranges::find(rows[0], name.get<std::string>()) - rows[0].begin();
  }
};

TEST_F(Alerts, AThresholdHoldsOnOtherFlowsAmongAttacksAndGovernsEveryProgram) {
  succeed(
      "weir-data synth --flows 900 --seed 3 | grep -iE 'benign|attack' | sed 's/,[^,]*,[^,]*$//' > "
      "quiet.csv");
  for (const char* model : {"mlp", "hgat-lstm", "trifusion"}) {
    succeed(join("rm -rf run; weir-calibrate ", model, " quiet.csv --false-alarms 10% --out run"));
    const json scores = json::parse(succeed("weir-eval run flows.csv --json"));
    EXPECT_LT(scores["false_positive_rate"].get<double>(), 0.15) << model;
    Index alerts = 1000;
    for (const json& truth : scores["confusion"]) alerts -= truth["predicted"][0].get<Index>();
    EXPECT_GT(alerts, 20) << model;
    EXPECT_EQ(std::ssize(verdicts("weir-detect run flows.csv --alerts-only")), alerts) << model;
    EXPECT_NE(std::ssize(verdicts(join("weir-detect ", model, " flows.csv --alerts-only"))), alerts) << model;
    EXPECT_NEAR(verdicts("weir-detect run --alerts-only < flows.csv").size(), alerts, 50) << model;
  }
}

TEST_F(Alerts, FlowsThatTieAtTheThresholdAreBenignInEitherPrecision) {
  succeed(
      "(head -n 1 flows.csv; yes $(sed -n 2p flows.csv) | head -n 100) | sed 's/,[^,]*,[^,]*$//' > same.csv");
  succeed("weir-calibrate mlp same.csv --false-alarms 0.5 --out run --precision fp32");
  for (const char* precision : {"fp32", "bf16"})
    EXPECT_EQ(succeed(join("weir-detect run same.csv --alerts-only --device cpu --precision ", precision)),
              "");
}

TEST_F(Alerts, CalibrationCountsOnlyBenignFlowsAndNeedsEnoughOfThem) {
  const std::string benign(io::trim(io::split(succeed("grep -c benign flows.csv"), '\n')[0]));
  EXPECT_THAT(succeed("weir-calibrate mlp flows.csv --false-alarms 0.1 --out run"),
              testing::AllOf(HasSubstr(join(" of ", benign, " benign flows")), HasSubstr("recall: ")));
  const std::string calibrate = "weir-calibrate run flows.csv --false-alarms ";
  expect_refusal(calibrate + "0.1 --out run", 1, "already");
  for (const char* rate : {"0", "1", "nan", "1%%", "few"})
    expect_refusal(join(calibrate, rate, " --out b"), 2, rate);
  const Outcome few = call(calibrate + "0.01 --out b");
  EXPECT_EQ(few.status, 1);
  EXPECT_THAT(few.errors, HasSubstr(join("1% needs 5000 benign flows, and there are ", benign)));
  EXPECT_FALSE(std::filesystem::exists(path("b")));
}

TEST_F(Alerts, ScoringNamesTheColumnsThatLieFarOutsideTraining) {
  succeed("weir-train mlp flows.csv --out run --epochs 1 --set width=4");
  succeed("weir-data synth --flows 1000 --seed 3 > other.csv; grep -v benign other.csv > attacks.csv");
  succeed("awk -F, -v OFS=, 'NR > 1 { $5 = 132; $17 = 9000 } 1' other.csv > far.csv");
  for (const char* data : {"other.csv", "attacks.csv", "< other.csv"})
    EXPECT_EQ(call(join("weir-detect run ", data)).errors, "") << data;
  EXPECT_EQ(call("weir-detect trifusion other.csv").errors, "");
  for (const char* command : {"weir-detect run far.csv", "weir-detect run < far.csv", "weir-eval run far.csv",
                              "weir-detect trifusion far.csv"}) {
    const std::string errors = call(command).errors;
    EXPECT_THAT(errors, HasSubstr("100% of the flows lie far outside the training data, in min_ttl (100%)"))
        << command;
    EXPECT_THAT(errors, Not(HasSubstr("out_pkts"))) << command;
    EXPECT_EQ(std::ranges::count(errors, '\n'), 1) << errors;
  }
  EXPECT_THAT(call("weir-detect run far.csv").errors, HasSubstr("protocol (100%)"));
}

TEST_F(Alerts, BenignValuesInTheNamedFeaturesLowerAScoreMoreThanInRandomOnes) {
  const std::vector<Row> rows = table("flows.csv");
  std::vector<Row> benign;
  std::ranges::copy_if(rows, std::back_inserter(benign),
                       [](const Row& row) { return row.back() == "benign"; });
  for (const char* model : {"mlp", "calibrated", "trifusion"}) {
    const std::vector<json> alerts =
        verdicts(join("weir-detect ", model, " flows.csv --explain --alerts-only"));
    ASSERT_GT(alerts.size(), 100) << model;
    const auto fall = [&](bool named) {
      std::vector<Row> changed = rows;
      Index draw = 0;
      for (const json& alert : alerts) {
        const Row& donor = benign[RandomKey(1).below(std::ssize(benign), ++draw)];
        for (const json& feature : alert["features"]) {
          const Index cell = named ? column(rows, feature["name"]) : 3 + RandomKey(2).below(40, ++draw);
          changed[alert["row"].get<Index>()].at(cell) = donor.at(cell);
        }
      }
      std::string text;
      for (const Row& row : changed) text += io::listed(row) + "\n";
      const std::vector<json> after = verdicts(join("weir-detect ", model, " ", save("changed.csv", text)));
      double total = 0;
      for (const json& alert : alerts)
        total +=
            alert["score"].get<double>() - after.at(alert["row"].get<Index>() - 1)["score"].get<double>();
      return total;
    };
    EXPECT_GT(fall(true), 2 * std::abs(fall(false))) << model;
  }
}

TEST_F(Alerts, ReasonsShowTheFilesOwnValuesAndChangeNoVerdict) {
  succeed("awk -F, -v OFS=, 'NR > 1 { for (i = 7; i < 40; ++i) $i = $i \".0001\" } 1' flows.csv > exact.csv");
  const std::vector<Row> rows = table("exact.csv");
  for (const char* input : {"exact.csv", "< exact.csv"}) {
    std::vector<json> explained = verdicts(join("weir-detect trifusion --explain --precision fp32 ", input));
    for (json& flow : explained) {
      ASSERT_EQ(flow.contains("features"), flow["class"] != "benign") << flow;
      if (flow["class"] == "benign") continue;
      ASSERT_THAT(flow["features"].size(), testing::AnyOf(1, 2, 3));
      for (const json& feature : flow["features"])
        ASSERT_EQ(feature["value"], json::parse(rows.at(flow["row"]).at(column(rows, feature["name"]))));
      ASSERT_THAT(flow["description"].get<std::string>(), HasSubstr("network traffic"));
      flow.erase("features");
      flow.erase("description");
    }
    if (input[0] != '<') {
      EXPECT_EQ(explained, verdicts("weir-detect trifusion --precision fp32 exact.csv"));
    }
  }
  succeed("weir-detect mlp exact.csv --explain --format csv > verdicts.csv");
  const std::vector<Row> cells = table("verdicts.csv");
  EXPECT_EQ(cells[0].at(column(cells, "feature1") + 1), "value1");
  for (const Row& row : std::span(cells).subspan(1)) {
    ASSERT_EQ(row.size(), cells[0].size());
    if (row[1] == "benign") continue;
    ASSERT_EQ(row.at(column(cells, "value1")),
              rows.at(std::stoi(row[0])).at(column(rows, row.at(column(cells, "feature1")))));
  }
}

TEST_F(Alerts, ASummaryCountsEachSourceDestinationAndClass) {
  succeed(R"(awk '{ print (NR > 1 ? 1700000000 + NR : "when") "," $0 }' flows.csv > timed.csv)");
  const std::string detect = "weir-detect mlp --time when --precision fp32 ";
  std::map<json, std::vector<json>> expected;
  const auto key = [](const json& alert) {
    return json{alert["source"], alert["destination"], alert["class"]};
  };
  for (const json& alert : verdicts(detect + "timed.csv --alerts-only"))
    expected[key(alert)].push_back(alert);
  for (const char* input : {"timed.csv", "< timed.csv"}) {
    const std::vector<json> groups = verdicts(join(detect, "--summary --explain ", input));
    ASSERT_EQ(groups.size(), expected.size());
    EXPECT_GT(groups.front()["count"], 1);
    EXPECT_TRUE(std::ranges::is_sorted(groups, std::greater{},
                                       [](const json& one) { return one["count"].get<Index>(); }));
    for (const json& group : groups) {
      const std::vector<json>& alerts = expected.at(key(group));
      ASSERT_EQ(group["count"], alerts.size());
      ASSERT_EQ(group["first_time"], alerts.front()["time"]);
      ASSERT_EQ(group["last_time"], alerts.back()["time"]);
      ASSERT_FALSE(group["features"].empty());
      for (const json& alert : alerts)
        ASSERT_LE(alert["score"].get<double>(), group["score"].get<double>() + 1e-5);
    }
  }
}

TEST_F(Alerts, ASummaryComesWhileItsPipeIsOpenAndIdle) {
  const Outcome outcome =
      while_live("live", "cat flows.csv >&3; await 1; exec 3>&-", "weir-detect mlp --summary --period 1");
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_TRUE(parse_lines(read("live")).at(0).contains("count"));
}

TEST_F(Alerts, UncertainFlowsAreTheNearestToTheThresholdWithNoRepeats) {
  const std::vector<json> listed = verdicts("weir-detect mlp flows.csv flows.csv --uncertain 40");
  ASSERT_EQ(listed.size(), 40);
  const auto doubt = [](const json& flow) { return std::abs(flow["score"].get<double>() - 0.5); };
  std::set<Index> rows;
  for (const json& flow : listed) rows.insert(flow["row"].get<Index>() % 1000);
  EXPECT_EQ(rows.size(), 40);
  const std::vector<json> all = verdicts("weir-detect mlp flows.csv");
  EXPECT_NEAR(doubt(listed.front()), doubt(std::ranges::min(all, {}, doubt)), 1e-3);
  EXPECT_LT(std::ranges::count_if(all, [&](const json& flow) { return doubt(flow) < doubt(listed.back()); }),
            80);
  EXPECT_EQ(verdicts("(head -n 2 flows.csv; sed -n 2p flows.csv) | weir-detect mlp --uncertain 5").size(), 1);
  expect_refusal("weir-detect mlp flows.csv --uncertain 5 --summary", 2, "--uncertain");
}

TEST_F(Alerts, UncertainFlowsReadBackAsTheyWereOnceLabelled) {
  succeed("sed 's/,/;/g; 2,$s/;[0-9]*/&,5/6' flows.csv > commas.csv");
  succeed(
      "weir-detect mlp commas.csv --uncertain 30 --precision fp32 --format csv | sed '2,$s/$/worm/' > a.csv");
  succeed(R"(weir-detect mlp commas.csv --uncertain 30 --precision fp32 | sed 's/""}$/"worm"}/' > a.json)");
  const std::vector<json> listed = parse_lines(read("a.json"));
  for (const char* file : {"a.csv", "a.json"}) {
    const json found = json::parse(succeed(join("weir-data inspect --json ", file)));
    EXPECT_EQ(found["layout"], "netflow-v2");
    EXPECT_EQ(found["classes"], json({{"worm", 30}}));
    const std::vector<json> again = verdicts(join("weir-detect mlp --precision fp32 ", file));
    for (std::size_t row = 0; row < listed.size(); ++row) {
      ASSERT_NEAR(again.at(row)["score"].get<double>(), listed[row]["score"].get<double>(), 1e-6);
      ASSERT_EQ(again[row]["source"], listed[row]["IPV4_SRC_ADDR"]);
    }
  }
}

/// Runs the commands of docs/walk-through.md, with a small model.
class WalkThrough : public Alerts {
 protected:
  void run_step(int number) const {
    const std::string page = io::read_file(WEIR_SOURCE_DIR "/docs/walk-through.md");
    std::size_t start = 0;
    for (int step = 0; step < number; ++step) {
      ASSERT_NE(page.find("```sh\n", start), std::string::npos);
      start = page.find("```sh\n", start) + 6;
    }
    const std::string command = page.substr(start, page.find("\n```", start) - start);
    const bool trains = command.starts_with("weir-train");
    succeed(trains ? join(command, kSmall, " --epochs 3 --batch 4 --set learning_rate=0.01") : command);
  }

  /// Name look-ups and web sessions. In every `scan_step` flows, one host tries a neighbour's telnet port.
  void write_log(std::string_view name, Index flows, Index scan_step = 0) const {
    std::string log = io::replace_all(
        "#fields ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes "
        "conn_state missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes\n",
        " ", "\t");
    for (Index flow = 0; flow < flows; ++flow) {
      Index draws = 0;
      const auto draw = [&](Index bound) {
        return 1 + RandomKey(0).fork(name).fork(flow).below(bound, draws++);
      };
      const Index packets = 3 + draw(40);
      const Index bytes = packets * (100 + draw(900));
      const std::string client = join("10.0.0.", draw(20), " ", 40000 + flow);
      std::string rest;
      if (scan_step > 0 && flow % scan_step == 0) {
        rest = join("10.0.0.66 ", 40000 + flow, " 10.0.1.", draw(2), " 23 tcp - - - - S0 0 S 1 60 0 0");
      } else if (draw(3) == 1) {
        rest = join(client, " 10.0.0.53 53 udp dns 0.0", packets, " 40 ", 50 + packets, " SF 0 Dd 1 68 1 ",
                    78 + packets);
      } else {
        rest =
            join(client, " 192.0.2.", draw(50), " 443 tcp ssl ", packets, ".5 700 ", bytes, " SF 0 ShADadFf ",
                 packets, " ", 700 + 52 * packets, " ", packets, " ", bytes + 52 * packets);
      }
      log += io::replace_all(join(1700000000 + flow, ".25 C", flow, " ", rest, "\n"), " ", "\t");
    }
    save(name, log);
  }
};

TEST_F(WalkThrough, GoesFromUnlabelledLogsToExplainedGroups) {
  write_log("quiet-1.log", 2000);
  write_log("quiet-2.log", 5000);
  write_log("today.log", 2000, 5);
  for (const int step : {1, 2, 3, 4}) run_step(step);
  const std::vector<json> groups = parse_lines(read("alerts.jsonl"));
  ASSERT_GE(groups.size(), 2);
  EXPECT_EQ(groups[0]["count"].get<Index>() + groups[1]["count"].get<Index>(), 400);
  for (const json& group : std::span(groups).first(2)) {
    EXPECT_EQ(group["source"], "10.0.0.66");
    EXPECT_EQ(group["destination_port"], 23);
    EXPECT_GT(group["last_time"], group["first_time"]);
    EXPECT_GT(group["features"].at(0)["weight"], 0);
  }
  Index false_alarms = 0;
  for (const json& group : std::span(groups).subspan(2)) false_alarms += group["count"].get<Index>();
  EXPECT_LE(false_alarms, 24);

  succeed("sed -i '2,100s/$/benign/; 101,120s/$/beacon/' doubts.csv");
  run_step(5);
  EXPECT_THAT(read("taught/model.safetensors"),
              testing::AllOf(HasSubstr("beacon"), Not(HasSubstr("threshold"))));
}

TEST_F(WalkThrough, FindsTheFloodAndItsControllerInARealLog) {
  const char* data = std::getenv("WEIR_DATA_DIR");
  if (data == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  if (kEmulated) GTEST_SKIP() << "the release build runs this";
  // Every other benign flow is the quiet period. There are too few to calibrate on.
  succeed(join(
      "zcat '", data, "/zeek/iot23-capture-34-1.conn.log.labeled.gz' | awk '",
      R"({ quiet = /Benign/ && ++benign % 2; sub(/   .*/, "") } /^#/ || quiet { print > "quiet-1.log" })",
      R"( !quiet { print > "today.log" }')"));
  run_step(1);
  succeed("mv run tuned");
  run_step(3);
  const std::vector<json> groups = parse_lines(read("alerts.jsonl"));
  ASSERT_GE(groups.size(), 2);
  EXPECT_GT(groups[0]["count"], 14000);
  EXPECT_EQ(groups[0]["destination_port"], 80);
  EXPECT_GT(groups[1]["count"], 6000);
  EXPECT_EQ(groups[1]["source"], groups[0]["source"]);
  EXPECT_NE(groups[1]["destination"], groups[0]["destination"]);
}

}  // namespace
}  // namespace weir
