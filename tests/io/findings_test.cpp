// What Weir writes about flows: verdicts, duplicates and signs of a leak.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/random.h"
#include "io/alert_groups.h"
#include "io/inspect.h"
#include "io/leaks.h"
#include "io/verdicts.h"
#include "tests/harness/support.h"

namespace weir::io {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Format = VerdictOptions::Format;

/// A flow for each id, from "a" to "b". Every second one is an attack.
std::string verdicts_for(const std::vector<std::string>& ids, const VerdictOptions& options) {
  FlowIdentities identities{
      .endpoints = {"a", "b"}, .protocols = {"tcp"}, .destination_ports = std::vector(ids.size(), 80)};
  std::vector<Index> classes;
  for (const std::string& id : ids) {
    identities.ids.push_back(id);
    classes.push_back(std::ssize(classes) % 2);
  }
  std::ostringstream out;
  VerdictWriter(out, {kBenign, "=dos"}, options)
      .write({.classes = classes,
              .scores = std::vector(ids.size(), 0.1F),
              .sources = std::vector(ids.size(), 0),
              .destinations = std::vector(ids.size(), 1),
              .protocols = std::vector(ids.size(), 0),
              .times = std::vector(ids.size(), 1545403816.962094),
              .identities = identities});
  return out.str();
}

TEST(Verdicts, HaveTheirFieldsInBothFormats) {
  EXPECT_EQ(verdicts_for({"x", "y"}, {.alerts_only = true}),
            R"({"row":2,"class":"=dos","score":0.1,"source":"a","destination":"b","destination_port":80,)"
            R"("protocol":"tcp","time":1545403816.962094,"id":"y"})"
            "\n");
  EXPECT_EQ(verdicts_for({"x", ""}, {.format = Format::kCsv}),
            "row,class,score,source,source_port,destination,destination_port,protocol,time,id\n"
            "1,benign,0.1,a,,b,80,tcp,1545403816.962094,x\n"
            "2,\"'=dos\",0.1,a,,b,80,tcp,1545403816.962094,\n");
}

TEST(Verdicts, NoCellIsAFormula) {
  const auto last_cell = [](const std::string& id) {
    const std::string text = verdicts_for({id}, {.format = Format::kCsv});
    return text.substr(text.find("094,") + 4);
  };
  for (const char start : std::string("=+-@\t\r")) {
    const std::string id = start + std::string("1+1");
    EXPECT_EQ(last_cell(id), "\"'" + id + "\"\n");
  }
  EXPECT_EQ(last_cell("a\",=1"), "\"a\"\",=1\"\n");
  EXPECT_EQ(last_cell("a;=1"), "\"a;=1\"\n");
  EXPECT_EQ(last_cell("\xff"), "\"\uFFFD\"\n");
}

TEST(Verdicts, AnyBytesGiveValidJsonInOrder) {
  std::vector<std::string> ids(20000);
  for (Index row = 0; row < std::ssize(ids); ++row) {
    for (Index i = 0; i <= row % 5; ++i) ids[row].push_back(static_cast<char>(RandomKey(row).bits(i)));
  }
  std::istringstream lines(verdicts_for(ids, {}));
  std::size_t row = 0;
  for (std::string line; std::getline(lines, line); ++row) {
    const json verdict = json::parse(line);
    ASSERT_EQ(verdict["row"], row + 1);
    const bool ascii = std::ranges::all_of(ids[row], [](unsigned char byte) { return byte < 0x80; });
    ASSERT_TRUE(!ascii || verdict["id"] == ids[row]) << line;
  }
  EXPECT_EQ(row, ids.size());
}

/// The group of one alert that has two reasons, without the header.
std::string explained_group(Format format) {
  FlowIdentities identities{.endpoints = {"a", "b"}, .cell_names = {"bytes", "flag"}};
  identities.cells.push_back("40\nS0\n");
  const auto explain = [](std::span<const Index>) {
    return std::vector<Reasons>(1, Reasons{Reason{1, 2.5F}, Reason{0, 0.12345F}, Reason{}});
  };
  std::ostringstream out;
  GroupWriter writer(out, {"dos"}, {.format = format, .explain = true, .descriptions = {"A flood"}});
  out.str("");
  writer.write({.classes = std::vector<Index>{0},
                .scores = std::vector{0.5F},
                .sources = std::vector{0},
                .destinations = std::vector{1},
                .identities = identities,
                .explain = explain});
  writer.finish();
  return out.str();
}

TEST(Verdicts, GroupsAreExplainedInBothFormats) {
  EXPECT_EQ(explained_group(Format::kCsv), "1,dos,a,b,,,,0.5,1,,flag,S0,2.5,bytes,40,0.123,,,,A flood\n");
  EXPECT_EQ(explained_group(Format::kJsonLines),
            R"({"count":1,"class":"dos","source":"a","destination":"b","score":0.5,"row":1,"features":[)"
            R"({"name":"flag","value":"S0","weight":2.5},{"name":"bytes","value":40,"weight":0.123}],)"
            R"("description":"A flood"})"
            "\n");
}

/// 2,000 flows, a fifth of them attacks, in which nothing says which.
class Findings : public testing::Test {
 protected:
  Findings() {
    for (Index row = 0; row < table.rows; ++row) {
      const RandomKey key(row);
      table.labels.codes.push_back(key.below(5, 0) == 0 ? 0 : 1);
      table.numbers[0].values.push_back(key.uniform(1));
      table.categories[0].codes.push_back(static_cast<std::int32_t>(row));  // all different
      table.categories[0].values.push_back(to_text(row));
      table.sources.push_back(static_cast<std::int32_t>(key.below(3, 2)));
      table.destinations.push_back(0);
    }
  }

  bool is_attack(Index row) const { return table.labels.codes[row] == 0; }

  std::vector<std::string> leaks() const {
    std::vector<std::string> found;
    for (const Leak& leak : find_leaks(table)) found.push_back(leak.kind + " " + leak.subject);
    return found;
  }

  FlowTable table{.rows = 2000,
                  .numbers = {{.name = "ttl"}},
                  .categories = {{.name = "tag"}},
                  .has_addresses = true,
                  .labels = {.values = {"dos", kBenign}},
                  .identities = {.endpoints = {"a", "b", "c", "intruder"}}};
};

TEST_F(Findings, NoiseAndUnlabelledFlowsLeakNothing) {
  EXPECT_THAT(leaks(), IsEmpty());
  for (Index row = 0; row < table.rows / 2; ++row) {
    table.labels.codes[row] = kNone;
    table.sources[row] = 3;
  }
  EXPECT_THAT(leaks(), IsEmpty());
  EXPECT_EQ(json::parse(summary_json(table))["unlabelled"], 1000);
  table.labels = {};
  EXPECT_THAT(leaks(), IsEmpty());
}

TEST_F(Findings, CategoriesAreListedOnlyIfThereAreAny) {
  EXPECT_THAT(summary_text(table), HasSubstr("features   2, with the categories tag\n"));
  table.categories.clear();
  EXPECT_THAT(summary_text(table), HasSubstr("features   1\n"));
}

TEST_F(Findings, SortedRows) {
  std::ranges::sort(table.labels.codes);
  std::ranges::fill(table.categories[0].codes, 0);
  EXPECT_THAT(leaks(), ElementsAre("order "));
  EXPECT_THAT(summary_text(table), HasSubstr("sorted by label: benign flows and attacks form 2 runs"));
}

TEST_F(Findings, AColumnByItsRangeOrItsGapsOrItsValues) {
  std::vector<float>& ttl = table.numbers[0].values;
  for (Index row = 0; row < table.rows; ++row) ttl[row] += is_attack(row) ? 2 : 0;
  EXPECT_THAT(leaks(), ElementsAre("column ttl"));
  for (Index row = 0; row < table.rows; ++row) {
    ttl[row] = is_attack(row) ? NAN : 1;
    table.categories[0].codes[row] = static_cast<std::int32_t>(row % 10 * 2 + (is_attack(row) ? 1 : 0));
  }
  EXPECT_THAT(leaks(), ElementsAre("column ttl", "column tag"));
}

TEST_F(Findings, AHost) {
  for (Index row = 0; row < table.rows; ++row) {
    if (is_attack(row) && row % 4 != 0) table.sources[row] = 3;
  }
  EXPECT_THAT(leaks(), ElementsAre("host intruder"));
  EXPECT_EQ(json::parse(summary_json(table))["leaks"][0]["subject"], "intruder");
}

TEST_F(Findings, DuplicatesAndTheirConflicts) {
  for (const Index row : {10, 20, 30, 40}) {
    table.numbers[0].values[row] = NAN;
    table.categories[0].codes[row] = 10;
    table.labels.codes[row] = row == 30 ? 0 : 1;
  }
  const json summary = json::parse(summary_json(table));
  EXPECT_EQ(summary["duplicates"], 3);
  EXPECT_EQ(summary["conflicts"], 1);
}

}  // namespace
}  // namespace weir::io
