#include "io/read_flows.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/random.h"
#include "engine/threads.h"
#include "io/files.h"
#include "io/flows/record.h"
#include "io/inspect.h"
#include "io/synth.h"
#include "tests/harness/support.h"

namespace weir::io {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Row = std::vector<std::string>;
using Counts = std::map<std::string, Index>;

std::string simulated(Index flows, std::uint64_t seed = 1) {
  std::ostringstream out;
  write_simulated_flows(out, {.flows = flows, .seed = seed});
  return out.str();
}

/// Simulated flows as cells to edit. Row 0 is the header.
struct Sheet {
  std::vector<Row> rows;

  explicit Sheet(Index flows = 40) {
    std::istringstream lines(simulated(flows));
    for (std::string line; std::getline(lines, line);) {
      std::istringstream cells(line);
      rows.emplace_back();
      for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(cell);
    }
  }

  Index column(std::string_view name) const { return std::ranges::find(rows[0], name) - rows[0].begin(); }
  std::string& at(Index row, std::string_view name) { return rows.at(row).at(column(name)); }

  Sheet without(std::initializer_list<std::string_view> names) const {
    Sheet rest = *this;
    for (const std::string_view name : names) {
      const Index gone = rest.column(name);
      for (Row& row : rest.rows) row.erase(row.begin() + gone);
    }
    return rest;
  }

  std::string text(std::string_view between = ",", std::string_view around = "",
                   std::string_view end = "\n") const {
    std::string all;
    for (const Row& row : rows) {
      for (const std::string& cell : row)
        all += join(around, cell, around, &cell == &row.back() ? end : between);
    }
    return all;
  }
};

/// A made-up NSL-KDD flow of 2 seconds, 100 bytes out and 20 back.
std::string kdd(std::string_view categories, std::string_view tail) {
  std::string line = join("2,", categories, ",100,20");
  for (int cell = 0; cell < 35; ++cell) line += ",0.50";
  return join(line, tail, "\n");
}

Counts class_counts(const FlowTable& table) {
  Counts counts;
  for (const std::int32_t code : table.labels.codes) ++counts[table.labels.values.at(code)];
  return counts;
}

template <class Column>
const Column& named(const std::vector<Column>& columns, const char* name) {
  return columns.at(std::ranges::find(columns, std::string_view(name), &Column::name) - columns.begin());
}

/// Everything that a model sees.
void expect_same_inputs(const FlowTable& a, const FlowTable& b) {
  ASSERT_EQ(a.layout, b.layout);
  ASSERT_EQ(a.rows, b.rows);
  for (std::size_t column = 0; column < a.numbers.size(); ++column) {
    EXPECT_EQ(a.numbers[column].values, b.numbers[column].values) << a.numbers[column].name;
  }
  for (std::size_t column = 0; column < a.categories.size(); ++column) {
    EXPECT_EQ(a.categories[column].codes, b.categories[column].codes);
    EXPECT_EQ(a.categories[column].values, b.categories[column].values);
  }
  EXPECT_TRUE(a.sources == b.sources && a.destinations == b.destinations);
  EXPECT_TRUE(a.bytes == b.bytes && a.durations == b.durations && a.protocols == b.protocols);
}

void expect_same(const FlowTable& a, const FlowTable& b) {
  expect_same_inputs(a, b);
  EXPECT_EQ(a.labels.codes, b.labels.codes);
  EXPECT_EQ(a.labels.values, b.labels.values);
}

class ReadFlows : public FolderTest {
 protected:
  FlowTable read(std::string_view text, const ReadOptions& options = {}) const {
    return read_flows(Row{save("flows.csv", text)}, options);
  }
  std::string refused(std::string_view text, const ReadOptions& options = {}) const {
    return refusal([&] { read(text, options); });
  }
  std::string gzipped(std::string_view text) const {
    gzFile file = gzopen(path("packed").c_str(), "wb1");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return read_file(path("packed"));
  }
};

TEST_F(ReadFlows, GivesEachNetFlowColumnItsRole) {
  Sheet sheet(2);
  for (const auto& [name, first, second] : {std::tuple{"IPV4_SRC_ADDR", "a", "b"},
                                            {"IPV4_DST_ADDR", "b", "fe80::1"},
                                            {"L4_DST_PORT", "80", "80.0"},
                                            {"L7_PROTO", "7.178", "7.177999973297119"},
                                            {"PROTOCOL", "17", "6"},
                                            {"IN_BYTES", "70000", "-5"},
                                            {"OUT_BYTES", "9", "2.8e47"},
                                            {"FLOW_DURATION_MILLISECONDS", "1500", "0"},
                                            {"Attack", "Benign", "DDoS"}}) {
    sheet.at(1, name) = first;
    sheet.at(2, name) = second;
  }
  const FlowTable table = read(sheet.text());
  const auto log = [](double value) { return static_cast<float>(std::log1p(value)); };
  EXPECT_EQ(table.layout, "netflow-v2");
  EXPECT_THAT(named(table.numbers, "in_bytes").values, ElementsAre(log(70000), -log(5)));
  EXPECT_THAT(named(table.numbers, "l4_dst_port").values, ElementsAre(log(80), log(80)));
  EXPECT_THAT(named(table.categories, "l4_dst_port").values, ElementsAre("80"));
  EXPECT_THAT(named(table.categories, "l7_proto").values, ElementsAre("7.178"));
  EXPECT_THAT(table.sources, ElementsAre(0, 1));
  EXPECT_THAT(table.destinations, ElementsAre(1, 2));
  EXPECT_THAT(table.bytes, ElementsAre(log(70009), log(2.8e47)));
  EXPECT_THAT(table.durations, ElementsAre(log(1.5), 0));
  EXPECT_THAT(table.protocols, ElementsAre(0, 1));
  EXPECT_THAT(table.notes, IsEmpty());

  const auto summary = nlohmann::json::parse(summary_json(table));
  EXPECT_EQ(summary["rows"], 2);
  EXPECT_EQ(summary["features"].size(), 39);
  EXPECT_EQ(summary["classes"].get<Counts>(), (Counts{{"benign", 1}, {"ddos", 1}}));
}

TEST_F(ReadFlows, LabelsIdsAndHostNamesAreNoInputs) {
  const Sheet clean;
  Sheet changed;
  for (Index row = 1; row < std::ssize(changed.rows); ++row) {
    for (const char* name : {"L4_SRC_PORT", "DNS_QUERY_ID", "Label", "Attack"})
      changed.at(row, name) = to_text(row);
    for (const char* name : {"IPV4_SRC_ADDR", "IPV4_DST_ADDR"}) changed.at(row, name).insert(0, "host-");
  }
  for (Row& row : changed.rows) row.emplace_back("id");
  const FlowTable table = read(changed.text());
  expect_same_inputs(table, read(clean.text()));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("ignored 1 column that netflow-v2 does not have: \"id\"")));

  const FlowTable unlabelled = read(clean.without({"Label", "Attack", "L4_SRC_PORT", "DNS_QUERY_ID"}).text());
  expect_same_inputs(unlabelled, table);
  EXPECT_THAT(unlabelled.labels.codes, IsEmpty());
}

TEST_F(ReadFlows, ProtocolsAndPortsStandInForAddresses) {
  Sheet sheet = Sheet(3).without({"IPV4_SRC_ADDR", "IPV4_DST_ADDR"});
  for (const auto& [row, flags, port] : {std::tuple{1, "27", "6"}, {2, "27.0", "443"}, {3, "2", "6.0"}}) {
    sheet.at(row, "PROTOCOL") = "6";
    sheet.at(row, "TCP_FLAGS") = flags;
    sheet.at(row, "L4_DST_PORT") = port;
  }
  const FlowTable table = read(sheet.text());
  EXPECT_THAT(table.sources, ElementsAre(0, 0, 3));
  EXPECT_THAT(table.destinations, ElementsAre(1, 2, 1));
}

TEST_F(ReadFlows, ReadsNslKddWithAnyOfItsLastColumns) {
  const auto file = [](std::string_view first, std::string_view second) {
    return kdd("tcp,http,SF", first) + kdd("tcp,ftp,SF", second);
  };
  const FlowTable table = read(file(",normal,21", ",neptune,3"));
  EXPECT_EQ(table.layout, "nsl-kdd");
  EXPECT_EQ(table.numbers.size() + table.categories.size(), 41);
  EXPECT_THAT(table.labels.values, ElementsAre("benign", "dos"));
  EXPECT_THAT(table.sources, ElementsAre(0, 0));
  EXPECT_THAT(table.destinations, ElementsAre(1, 2));
  EXPECT_FLOAT_EQ(table.bytes[0], std::log1p(120.0F));
  expect_same(read(file(",normal.", ",Smurf.")), table);
  for (const char* tail : {"", ",21", ",,"}) {
    const FlowTable unlabelled = read(file(tail, tail));
    expect_same_inputs(unlabelled, table);
    EXPECT_THAT(unlabelled.labels.codes, IsEmpty());
  }
  EXPECT_THAT(read(file(",0", ",1"), {.label = "label"}).labels.values, ElementsAre("benign", "attack"));
  EXPECT_THAT(read(file(",worm", ",novel")).notes, ElementsAre(HasSubstr("of their own: \"novel\"")));
}

TEST_F(ReadFlows, FilesAsPeopleSaveThemGiveTheCleanResult) {
  Sheet sheet;
  sheet.at(1, "L7_PROTO") = "91.178";
  sheet.at(2, "IN_BYTES") = "1.250";
  const std::string plain = sheet.text();
  Sheet reordered = sheet;
  for (Row& row : reordered.rows) std::ranges::reverse(row);
  const std::string commas =
      replace_all(replace_all(sheet.text(";"), "91.178", "91,178"), ";1.250", ";1,250");

  const FlowTable clean = read(plain);
  for (const std::string& text :
       {"\xEF\xBB\xBF" + plain, sheet.text(",", "", "\r\n"), sheet.text(",", "", "\r"),
        sheet.text(",", "", ",\n"), sheet.text("\t"), sheet.text(";"), commas, sheet.text(",", "\""),
        sheet.text(", ", "\""), sheet.text(",", " "), lower_case(plain), reordered.text(),
        plain.substr(0, plain.size() - 1), gzipped(plain),
        gzipped(plain.substr(0, 999)) + gzipped(plain.substr(999))}) {
    SCOPED_TRACE(text.substr(0, 40));
    const FlowTable table = read(text);
    expect_same(table, clean);
    EXPECT_THAT(table.notes, IsEmpty());
  }
}

TEST_F(ReadFlows, SkipsAndCountsLinesThatHoldNoFlow) {
  const Sheet sheet;
  Sheet messy = sheet;
  messy.rows.insert(messy.rows.begin() + 5, {sheet.rows[0], Row(45), Row{" "}});
  const FlowTable table = read("Flows of \"May, office\n\n" + messy.text());
  expect_same(table, read(sheet.text()));
  EXPECT_EQ(table.skipped, 4);
  EXPECT_THAT(table.notes,
              ElementsAre(HasSubstr("1 title line above line 3"), HasSubstr("2 empty rows, first at line 9"),
                          HasSubstr("1 repeated header, first at line 8")));
}

TEST_F(ReadFlows, RepairsMissingAndAbsurdNumbers) {
  Sheet sheet;
  const FlowTable clean = read(sheet.text());
  const Row faults = {"Infinity", "-inf", "NaN", "", "1e300", "1e999", "n/a"};
  for (Index row = 0; row < std::ssize(faults); ++row) sheet.at(row + 1, "IN_BYTES") = faults[row];
  const FlowTable table = read(sheet.text());
  for (Index row = 0; row < table.rows; ++row) {
    const float value = named(table.numbers, "in_bytes").values[row];
    EXPECT_TRUE(row < std::ssize(faults) ? std::isnan(value)
                                         : value == named(clean.numbers, "in_bytes").values[row]);
    EXPECT_TRUE(std::isfinite(table.bytes[row]));
  }
  EXPECT_EQ(table.repairs, 7);
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("first at line 2, column IN_BYTES")));
}

TEST_F(ReadFlows, SpellingsOfAClassAreOneClass) {
  Sheet sheet(5);
  const Row names = {"Web Attack \x96 XSS", "Web Attack \u2013 XSS", "web attack  - xss",
                     "Web Attack \uFFFD XSS", "\"\u00D6, \"\"x\"\"\""};
  for (Index row = 0; row < 5; ++row) sheet.at(row + 1, "Attack") = names[row];
  EXPECT_EQ(class_counts(read(sheet.text())), (Counts{{"web attack - xss", 4}, {"\u00D6, \"x\"", 1}}));
}

TEST_F(ReadFlows, TakesAnotherLabelColumn) {
  const Sheet sheet;
  const FlowTable binary = read(sheet.text(), {.label = "label"});
  const Index benign = class_counts(read(sheet.text()))["benign"];
  EXPECT_EQ(class_counts(binary), (Counts{{"benign", benign}, {"attack", 40 - benign}}));
  expect_same(read(sheet.without({"Attack"}).text()), binary);
  EXPECT_THAT(refused(sheet.text(), {.label = "Kind"}), HasSubstr("no label column \"Kind\""));
  EXPECT_THAT(refused(sheet.text(), {.label = "IN_BYTES"}), HasSubstr("cannot be the label"));
  EXPECT_THAT(refused(simulated(2000), {.label = "L4_SRC_PORT"}), HasSubstr("limit of 1024"));
}

TEST_F(ReadFlows, NamesTheFileLineAndCauseOfAFault) {
  const auto with = [](Index row, const char* name, const std::string& cell) {
    Sheet sheet;
    sheet.at(row, name) = cell;
    return sheet.text();
  };
  const std::string clean = simulated(40);
  const std::string packed = gzipped(clean);
  std::string damaged = packed;
  damaged[damaged.size() - 6] ^= 1;
  const std::string flow = kdd("tcp,http,SF", ",normal,21");
  const std::pair<std::string, const char*> cases[] = {
      {clean + "10.0.0.1,80\n", ", line 42: the row is too short: it has 2 cells, and line 1 has 45"},
      {with(3, "IN_PKTS", "1,2"), ", line 4: the row is too long"},
      {with(7, "IN_PKTS", "many"), ", line 8: the column IN_PKTS holds \"many\""},
      {with(7, "PROTOCOL", "0x11"), ", line 8: the column PROTOCOL holds"},
      {with(1, "IN_BYTES", "\"1,234\""),
       ", line 2: the column IN_BYTES holds \"1,234\", which is not a number with"},
      {with(2, "Attack", "\"dos"), ", line 3: a quote is not closed"},
      {with(2, "Attack", ""), ", line 3: the flow has no label"},
      {with(2, "Attack", std::string(2 << 20, 'x')), ", line 3: the line is longer than the limit"},
      {with(2, "Attack", std::string(5000, ',')), ", line 3: the line has 5045 columns"},
      {with(0, "MIN_TTL", "TTL"), ", line 1: the header is like netflow-v2 but lacks the column MIN_TTL"},
      {with(0, "IPV4_DST_ADDR", "x"),
       ", line 1: the header is like netflow-v2 but lacks the column IPV4_DST_ADDR"},
      {with(0, "Label", "in_bytes"), ", line 1: the column IN_BYTES is there 2 times"},
      {"0,tcp,http\n" + flow, ", line 1: \"0,tcp,http\" is no header or whole flow"},
      {"x" + flow + flow, ", line 1: the column duration holds \"x2\""},
      {packed.substr(0, packed.size() - 4), ", line 42: the gzip data is cut off"},
      {damaged, ", line 1: the gzip data is damaged"},
      {"name,age\nx,3\n", ", line 1: unknown layout"},
      {std::string(2 << 20, 'x'), ", line 1: the line is past the limit"},
      {simulated(0), ": the file has a header but no flows"},
      {"", ": the file is empty"},
      {"PAR1\x15", ": this is a Parquet file"},
      {"PK\x03\x04", ": this is an Excel workbook"},
      {"\xFF\xFEI", ": this is UTF-16"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(refused(text), HasSubstr(path("flows.csv") + cause));
  EXPECT_THAT(refusal([&] { read_flows(Row{path("absent")}); }),
              HasSubstr("absent: cannot open it: No such file"));
}

TEST_F(ReadFlows, JoinsFilesAndFolders) {
  const Sheet whole;
  Sheet first = whole;
  Sheet second = whole;
  first.rows.resize(11);
  second.rows.erase(second.rows.begin() + 1, second.rows.begin() + 11);
  save("set/b/2.csv.gz", gzipped(second.text(";")));
  save("set/a.csv", first.text());
  save("set/.a.csv", first.text());
  save("set/README", "About these flows\n");
  const FlowTable table = read_flows(Row{path("set")});
  expect_same(table, read(whole.text()));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("left out " + path("set/README"))));

  const auto with_first = [&](std::string_view text) {
    return read_flows(Row{path("set/a.csv"), save("other", text)});
  };
  EXPECT_THAT(with_first(second.without({"IPV4_SRC_ADDR", "IPV4_DST_ADDR"}).text()).notes,
              Contains(HasSubstr("other has none")));
  EXPECT_THAT(refusal([&] { with_first(kdd("tcp,http,SF", "")); }), HasSubstr("its layout is nsl-kdd"));
  EXPECT_THAT(refusal([&] { with_first(second.without({"Label", "Attack"}).text()); }),
              HasSubstr("other, line 2: the flow has no label"));
}

TEST_F(ReadFlows, ChunksAndThreadsChangeNothing) {
  const int threads = thread_count();
  set_thread_count(1);
  const std::string text = simulated(20000);
  const FlowTable alone = read(text);
  EXPECT_EQ(alone.rows, 20000);
  set_thread_count(3);
  EXPECT_TRUE(text == simulated(20000));
  expect_same(read(std::string(77, '\n') + text), alone);  // which moves every chunk's edge
  EXPECT_THAT(refused(text + "first\n" + text + "second\n"), HasSubstr("line 20002: the row is too short"));
  set_thread_count(threads);
}

TEST_F(ReadFlows, DamageGivesAWholeTableOrOneLine) {
  const std::string clean = Sheet(5).text();
  constexpr std::string_view kLetters = ",;\"\n\r\t .-e9x\x96\xFF";
  for (Index trial = 0; trial < 300; ++trial) {
    const RandomKey key = RandomKey(7).fork(trial);
    std::string text = clean;
    for (Index edit = 0; edit <= trial % 3; ++edit) {
      text[key.below(std::ssize(text), 2 * edit)] = kLetters[key.below(std::ssize(kLetters), 2 * edit + 1)];
    }
    try {
      const FlowTable table = read(text);
      EXPECT_EQ(table.rows, 5) << text;
      EXPECT_TRUE(nlohmann::json::accept(summary_json(table))) << text;
    } catch (const Error&) {
      EXPECT_THAT(refused(text), HasSubstr("flows.csv, line "));
    }
  }
}

TEST(ParseNumber, RoundsAsTheCLibraryDoes) {
  const RandomKey key(3);
  for (Index trial = 0; trial < 20000; ++trial) {
    std::string text = to_text(key.below(Index{1} << (1 + trial % 60), 2 * trial));
    text.insert(key.below(std::ssize(text) + 1, 2 * trial + 1), trial % 4 == 0 ? "" : ".");
    ASSERT_EQ(parse_number(text, '.'), std::strtod(text.c_str(), nullptr)) << text;
  }
  for (const char* text : {"1.2.3", ".", "1e", "0x10", "1 2", "--1", "+-1"})
    EXPECT_FALSE(parse_number(text, '.')) << text;
}

TEST_F(ReadFlows, SimulatedTrafficIsSeededMixedAndSkewed) {
  const std::string text = simulated(5000);
  EXPECT_TRUE(text.starts_with(simulated(100)));
  EXPECT_FALSE(text.starts_with(simulated(100, 2)));
  const FlowTable table = read(text);
  EXPECT_THAT(table.notes, IsEmpty());
  EXPECT_EQ(class_counts(table).size(), 6);
  EXPECT_NEAR(class_counts(table)["benign"], 3500, 150);
  std::map<std::int32_t, Index> arrivals;
  Index busiest = 0;
  for (const std::int32_t host : table.destinations) busiest = std::max(busiest, ++arrivals[host]);
  EXPECT_GT(arrivals.size(), 200);
  EXPECT_GT(busiest, 500);
}

TEST(RealData, HasItsPublishedCounts) {
  const char* folder = std::getenv("WEIR_DATA_DIR");
  if (folder == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  const std::tuple<const char*, Index, Counts> files[] = {
      {"nsl-kdd/KDDTrain+.txt.gz",
       125973,
       {{"benign", 67343}, {"dos", 45927}, {"probe", 11656}, {"r2l", 995}, {"u2r", 52}}},
      {"nsl-kdd/KDDTest+.txt.gz",
       22544,
       {{"benign", 9711}, {"dos", 7458}, {"probe", 2421}, {"r2l", 2754}, {"u2r", 200}}},
      {"netflow/NF-ToN-IoT-v2.csv.gz", 10000, {{"benign", 3555}, {"scanning", 2282}, {"ransomware", 1}}},
      {"netflow/NF-BoT-IoT-v2.csv.gz", 278781, {{"benign", 1285}, {"dos", 167004}}},
      {"netflow/NF-UNSW-NB15-v2.no-addresses.csv.gz", 71709, {{"benign", 68857}}},
      {"netflow/NF-ToN-IoT-v2.no-addresses.csv.gz", 50822, {{"benign", 18299}}},
      {"netflow/NF-CSE-CIC-IDS2018-v2.no-addresses.csv.gz", 37788, {{"benign", 33272}}},
      {"netflow/NF-CSE-CIC-IDS2018-v2.csv.gz", 148, {}},
  };
  for (const auto& [name, rows, classes] : files) {
    SCOPED_TRACE(name);
    const FlowTable table = read_flows(Row{join(folder, "/", name)});
    EXPECT_EQ(table.rows, rows);
    EXPECT_THAT(class_counts(table), testing::IsSupersetOf(classes));
    EXPECT_THAT(table.notes, IsEmpty());
  }
}

}  // namespace
}  // namespace weir::io
