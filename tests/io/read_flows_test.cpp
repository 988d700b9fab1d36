#include <nlohmann/json.hpp>

#include "engine/random.h"
#include "engine/threads.h"
#include "io/flows/cells.h"
#include "io/flows/record.h"
#include "io/inspect.h"
#include "tests/io/flow_sheets.h"

namespace weir::io {
namespace {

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
  EXPECT_EQ(table.layout, "netflow-v2");
  EXPECT_THAT(named(table.numbers, "in_bytes").values, ElementsAre(kept(70000), -kept(5)));
  EXPECT_THAT(named(table.numbers, "l4_dst_port").values, ElementsAre(kept(80), kept(80)));
  EXPECT_THAT(named(table.categories, "l4_dst_port").values, ElementsAre("80"));
  EXPECT_THAT(named(table.categories, "l7_proto").values, ElementsAre("7.178"));
  EXPECT_THAT(table.sources, ElementsAre(0, 1));
  EXPECT_THAT(table.destinations, ElementsAre(1, 2));
  EXPECT_THAT(table.bytes, ElementsAre(kept(70009), kept(2.8e47)));
  EXPECT_THAT(table.durations, ElementsAre(kept(1.5), 0));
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

  changed.at(2, "Label") = changed.at(2, "Attack") = "";
  expect_same(read(changed.text(), {.labels = false}), unlabelled);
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
  messy.rows.emplace_back(45, "7").front() = "Total:";
  const FlowTable table = read("Flows of \"May, office\n\n" + messy.text());
  expect_same(table, read(sheet.text()));
  EXPECT_EQ(table.skipped, 5);
  EXPECT_THAT(table.notes,
              ElementsAre(HasSubstr("1 title line above line 3"), HasSubstr("2 empty rows, first at line 9"),
                          HasSubstr("1 repeated header, first at line 8"),
                          HasSubstr("1 totals row, first at line 47")));
}

TEST_F(ReadFlows, RepairsMissingAndAbsurdNumbers) {
  Sheet sheet;
  const FlowTable clean = read(sheet.text());
  const Row faults = {"Infinity", "-inf", "NaN", "", "1e300", "1e999", "n/a", "#DIV/0!"};
  for (Index row = 0; row < std::ssize(faults); ++row) sheet.at(row + 1, "IN_BYTES") = faults[row];
  const FlowTable table = read(sheet.text());
  for (Index row = 0; row < table.rows; ++row) {
    const float value = named(table.numbers, "in_bytes").values[row];
    EXPECT_TRUE(row < std::ssize(faults) ? std::isnan(value)
                                         : value == named(clean.numbers, "in_bytes").values[row]);
    EXPECT_TRUE(std::isfinite(table.bytes[row]));
  }
  EXPECT_EQ(table.repairs, 8);
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("first at line 2, column IN_BYTES")));
}

TEST_F(ReadFlows, SpellingsOfAClassAreOneClass) {
  Sheet sheet(5);
  const Row names = {"Web Attack \x96 XSS", "Web Attack \u2013 XSS", "web attack  - xss",
                     "Web Attack \uFFFD XSS", "\"\u00D6, \"\"x\"\"\""};
  for (Index row = 0; row < 5; ++row) sheet.at(row + 1, "Attack") = names[row];
  EXPECT_EQ(class_counts(read(sheet.text())), (Counts{{"web attack - xss", 4}, {"\u00F6, \"x\"", 1}}));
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
      {flow + kdd("tcp,http,SF", ",,21"), ", line 2: the flow has no label"},
      {clean + replace_all(simulated(1), "IN_BYTES,IN_PKTS", "IN_PKTS,IN_BYTES"),
       ", line 42: this header has other columns"},
      {gzipped(clean + std::string(1 << 20, ' ')), ", line 42: the line is longer than the limit"},
      {"[{\"ts\": 1}]", ", line 1: this is a JSON array"},
      {"{\n\"ts\": 1\n}\n", ", line 1: this is not JSON with one object a line"},
      {with(2, "Attack", std::string(2 << 20, 'x')), ", line 3: the line is longer than the limit"},
      {with(2, "Attack", std::string(5000, ',')), ", line 3: the line has 5045 columns"},
      {with(0, "MIN_TTL", "TTL"), ", line 1: the header is like netflow-v2 but lacks the column MIN_TTL"},
      {with(0, "IPV4_DST_ADDR", "x"),
       ", line 1: the header is like netflow-v2 but lacks the column IPV4_DST_ADDR"},
      {with(0, "Label", "in_bytes"), ", line 1: the column IN_BYTES is there 2 times"},
      {"0,tcp,http\n" + flow, ", line 1: the row is too short: it has 3 cells, and line 2 has 43"},
      {"x" + flow + flow, ", line 1: the column duration holds \"x2\""},
      {packed.substr(0, packed.size() - 4), ", line 42: the gzip data is cut off"},
      {damaged, ", line 1: the gzip data is damaged"},
      {"Some notes\nabout flows, and more\n", ", line 1: unknown layout"},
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

  std::filesystem::create_directory_symlink("b", path("set/current"));
  const FlowTable linked = read_flows(Row{path("set")});
  expect_same(linked, table);
  EXPECT_THAT(linked.notes, Contains(HasSubstr("current: it is a link to a folder")));
  EXPECT_EQ(read_flows(Row{path("set/current")}).rows, table.rows - 10);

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

TEST(ParseNumber, TakesOnlyDigitsAsASmallWholeNumber) {
  Record record;
  record.split("0,7,0090,99999999,123456789,,1:,/1, 1,1.0,\xB1,12", ',');
  std::vector<Index> values(record.size());
  for (Index cell = 0; cell < record.size(); ++cell) values[cell] = record.small_whole_number(cell);
  EXPECT_THAT(values, ElementsAre(0, 7, 90, 99999999, -1, -1, -1, -1, -1, -1, -1, 12));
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

  std::ostringstream few;
  write_simulated_flows(few, {.flows = 5000, .hosts = 40});
  const std::vector<std::int32_t> sources = read(few.str()).sources;
  EXPECT_EQ(std::set(sources.begin(), sources.end()).size(), 40);
}

}  // namespace
}  // namespace weir::io
