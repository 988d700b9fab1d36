#include "io/flows/layout.h"
#include "io/flows/times.h"
#include "tests/io/flow_sheets.h"

namespace weir::io {
namespace {

using testing::AllOf;
using testing::Not;
using Layouts = ReadFlows;
using Tables = ReadFlows;
using Times = ReadFlows;

constexpr double kNoon = 1'706'702'400;  // 2024-01-31 12:00 UTC

const Layout& layout_named(std::string_view name) {
  return *std::ranges::find(layouts(), name, &Layout::name);
}

/// Two flows under the features' names in one of their spellings, and then the columns of `rest`.
std::string flows_of(std::string_view layout, std::size_t spelling, const Row& rest) {
  Row lines(3);
  Index value = 0;
  for (const Layout::Feature& feature : layout_named(layout).features) {
    lines[0] += feature.name.keys[std::min(spelling, feature.name.keys.size() - 1)] + ",";
    for (const int row : {1, 2}) lines[row] += join(feature.role == Role::kWord ? "w" : "", ++value, ",");
  }
  return join(lines[0], rest[0], "\n", lines[1], rest[1], "\n", lines[2], rest[2], "\n");
}

template <class Column>
Row names_of(const std::vector<Column>& columns) {
  Row names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

TEST_F(Layouts, EachIsRecognisedAndItsEdgeColumnsAreFeatures) {
  for (const Layout& layout : layouts()) {
    SCOPED_TRACE(layout.name);
    for (const Names& names :
         {layout.bytes, layout.source.stand_in, layout.destination.stand_in, Names{layout.duration}}) {
      for (const Name& name : names) EXPECT_TRUE(name.empty() || layout.feature(name) != kNone) << name.shown;
    }
    if (!layout.events.kind.empty()) continue;
    EXPECT_EQ(read(flows_of(layout.name, 0, {"label", "Benign", "x"})).layout, layout.name);
  }
}

TEST_F(Layouts, ReleasesOfCicAreOneLayout) {
  const FlowTable original =
      read(flows_of("cicflowmeter", 0, {"Fwd Header Length,Label", "1,Bot", "1,Web Attack \x96 XSS"}));
  EXPECT_EQ(original.numbers.size(), 77);
  expect_same(
      read(flows_of("cicflowmeter", 1, {"Label,Attempted Category", "Botnet,-1", "Web_Attack_-_XSS,-1"})),
      original);
  expect_same(read(flows_of("cicflowmeter", 2, {"Protocol,Label", "6,Bot", "6,Brute Force -XSS"})), original);
  const FlowTable attempts =
      read(flows_of("cicflowmeter", 1, {"Label", "DoS Hulk - Attempted", "DoS attacks-Hulk"}));
  EXPECT_THAT(attempts.labels.values, ElementsAre("benign", "dos hulk"));
  EXPECT_THAT(attempts.notes, ElementsAre(HasSubstr("attempts")));
  EXPECT_THAT(read(flows_of("cicflowmeter", 2, {"Label", "No Label", "NeedManualLabel"})).labels.codes,
              IsEmpty());
}

TEST_F(Layouts, NetFlowV3HasTimes) {
  const FlowTable table = read(flows_of("netflow-v3", 0,
                                        {"FLOW_START_MILLISECONDS,FLOW_END_MILLISECONDS",
                                         "1706702400250,1706702400300", "1706702401000,1706702401000"}));
  EXPECT_THAT(table.times, ElementsAre(kNoon + 0.25, kNoon + 1));
  EXPECT_THAT(table.notes, IsEmpty());
}

TEST_F(Layouts, ArffIsLikeText) {
  std::string arff = "% made up\n@RELATION kdd\n";
  for (const Layout::Feature& feature : layout_named("nsl-kdd").features)
    arff += join("@attribute '", feature.name.shown, "' real\n");
  arff += "@attribute class {normal, anomaly}\n\n@data\n% flows\n" + kdd("'tcp',http,SF", ",anomaly");
  const FlowTable table = read(arff);
  expect_same(table, read(kdd("tcp,http,SF", ",anomaly")));
  EXPECT_THAT(table.notes, IsEmpty());
}

constexpr const char* kZeekFields =
    "#separator "
    "\\x09\n#path\tconn\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_"
    "p\tproto\tservice\tduration\t"
    "orig_bytes\tresp_bytes\tconn_state\tlocal_orig\tlocal_resp\tmissed_bytes\thistory\torig_pkts\torig_ip_"
    "bytes\t"
    "resp_pkts\tresp_ip_bytes\ttunnel_parents";
constexpr const char* kZeekFlows[] = {
    "1706702400.5\tCa\t10.0.0.1\t5000\tFE80:0:0::01\t80\ttcp\thttp\t1.5\t10\t20\tSF\t-\t-"
    "\t0\tShAD\t3\t130\t2\t100\t(empty)",
    "1706702401.0\tCb\tfe80::1\t5001\t10.0.0.1\t23\ttcp\t-\t-\t-\t-\tS0\t-\t-\t0\tS\t1\t60\t0\t0\t-"};

TEST_F(Layouts, ZeekHasThreeFormsAndAFolder) {
  const std::string flows = join(kZeekFlows[0], "\n", kZeekFlows[1], "\n");
  const std::string log = join(kZeekFields, "\n#types\ttime\n", flows, "#close\t2024\n");
  const FlowTable table = read(log, {.identities = true});
  EXPECT_THAT(table.notes, IsEmpty());
  EXPECT_THAT(table.times, ElementsAre(kNoon + 0.5, kNoon + 1));
  EXPECT_THAT(table.durations, ElementsAre(kept(1.5), 0));
  EXPECT_THAT(named(table.numbers, "orig_bytes").values, ElementsAre(kept(10), 0));
  EXPECT_THAT(table.identities.endpoints, ElementsAre("10.0.0.1", "fe80::1"));
  EXPECT_THAT(table.identities.source_ports, ElementsAre(5000, 5001));
  EXPECT_THAT(table.identities.destination_ports, ElementsAre(80, 23));
  EXPECT_EQ(table.identities.ids[1], "Cb");
  EXPECT_TRUE(table.has_addresses);
  EXPECT_THAT(read(log).identities.endpoints, IsEmpty());

  expect_same(read(flows), table);
  const std::string json =
      R"({"ts":"2024-01-31T12:00:00.5Z","id.orig_h":"10.0.0.1","id.resp_h":"fe80::1","id.resp_p":80,"proto":"tcp",)"
      R"("service":"http","duration":1.5,"orig_bytes":10,"resp_bytes":20,"conn_state":"SF","missed_bytes":0,)"
      R"("history":"ShAD","orig_pkts":3,"orig_ip_bytes":130,"resp_pkts":2,"resp_ip_bytes":100})"
      "\n"
      R"({"ts":1706702401,"id":{"orig_h":"fe80::1","resp_h":"10.0.0.1","resp_p":23},"proto":"tcp","conn_state":"S0",)"
      R"("missed_bytes":0,"history":"S","orig_pkts":1,"orig_ip_bytes":60,"resp_pkts":0,"resp_ip_bytes":0})"
      "\n";
  expect_same(read(json), table);
  EXPECT_THAT(refused(json + R"({"ts":1,"proto":"udp","query":"x"})"),
              HasSubstr("line 3: the object is no flow"));
  EXPECT_THAT(refused(json + R"({"ts":1,"pro)"),
              AllOf(HasSubstr("line 3: "), HasSubstr("not one whole JSON object")));

  const FlowTable labelled = read(join(kZeekFields, "   label   detailed-label\n", kZeekFlows[0],
                                       "   Benign   -\n", kZeekFlows[1], "   Malicious   C&C\n"));
  expect_same_inputs(labelled, table);
  EXPECT_THAT(labelled.labels.values, ElementsAre("benign", "c&c"));

  save("logs/capture_loss.log", "{\"ts\":1,\"gaps\":2}\n");
  save("logs/conn.log.gz", gzipped(log));
  save("logs/dns.log", "#path\tdns\n#fields\tts\tproto\trtt\n1\tudp\t2\n");
  const FlowTable folder = read_flows(Row{path("logs")});
  expect_same(folder, table);
  EXPECT_THAT(folder.notes, ElementsAre(HasSubstr("capture_loss.log: it is a table of no"),
                                        HasSubstr("Zeek's \"dns\" log")));
}

TEST_F(Layouts, SuricataGivesOnlyItsFlowEvents) {
  const std::string alert = R"({"event_type":"alert","flow_id":1,"flow":{"pkts_toserver":9}})"
                            "\n";
  const FlowTable table = read(
      alert +
          R"({"flow_id":1107521049427299,"event_type":"flow","src_ip":"a","dest_ip":"b","proto":"ICMP","flow":{)"
          R"("pkts_toserver":2,"pkts_toclient":1,"bytes_toserver":120,"bytes_toclient":60,"state":"new","alerted":true,)"
          R"("start":"2024-01-31T14:00:00.000000+0200","end":"2024-01-31T14:00:01.100000+0200"}})",
      {.identities = true});
  EXPECT_EQ(table.layout, "suricata");
  EXPECT_THAT(table.times, ElementsAre(kNoon));
  EXPECT_THAT(table.durations, ElementsAre(kept(1.1)));
  EXPECT_THAT(table.bytes, ElementsAre(kept(180)));
  EXPECT_EQ(table.identities.ids[0], "1107521049427299");
  EXPECT_THAT(table.identities.destination_ports, ElementsAre(kNone));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("skipped 1 non-flow event")));
  EXPECT_THAT(refused(alert), HasSubstr("no event in it is a flow"));
}

TEST_F(Layouts, ArgusHasHexadecimalPortsAndLongLabels) {
  const FlowTable table = read(
      "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes,Label\n"
      "2024/01/31 12:00:00.25,0.5,icmp,a,0x0008,   ->,b,0x0050,ECO,0,,1,72,72,flow=From-Botnet-V1-ICMP\n"
      "2024/01/31 12:00:01.00,0.5,tcp,a,4000,  <?>,b,80,S_,0,0,1,72,72,flow=From-Normal-V1\n");
  EXPECT_THAT(named(table.categories, "dport").values, ElementsAre("80"));
  EXPECT_THAT(table.labels.values, ElementsAre("botnet", "benign"));
  EXPECT_THAT(table.notes, IsEmpty());
}

TEST_F(Layouts, ChoicesChangeAKnownLayoutAndAModelKeepsThem) {
  const Sheet sheet;
  const FlowTable table = read(sheet.text(), {.categories = {"tcp_flags"}, .ignore = {"MIN_TTL"}});
  EXPECT_THAT(names_of(table.numbers), AllOf(Not(Contains("min_ttl")), Not(Contains("tcp_flags"))));
  EXPECT_THAT(names_of(table.categories), Contains("tcp_flags"));
  expect_same(read(sheet.without({"MIN_TTL"}).text(), {.trained_columns = table.columns}), table);
  EXPECT_EQ(read(sheet.text()).columns, "");
  EXPECT_THAT(refused(sheet.text(), {.ignore = {"MIN_TLL"}}), HasSubstr("no column \"MIN_TLL\" to ignore"));
  EXPECT_THAT(refused(sheet.text(), {.numbers = {"Label"}}), HasSubstr("cannot be a feature"));
  EXPECT_THAT(refused(sheet.text(), {.layout = "zeek"}), HasSubstr("not those of zeek"));
  EXPECT_EQ(read(sheet.text(), {.layout = "table"}).layout, "table");
}

/// A table of nobody's layout, with every kind of column that must not become a feature.
Sheet own_table() {
  std::string text =
      ",When,Src IP,Dst "
      "IP,gateway,sport,dport,proto,Bytes,jitter,zone,ticket,remark,story,is_attack,grade,tool,Class\n";
  for (Index row = 0; row < 60; ++row) {
    const bool attack = row % 3 == 0;
    text += join(row, ",2024-01-31 12:00:", 10 + row / 2, ",10.0.0.", row % 5, ",10.0.1.", row % 2,
                 ",10.9.9.9,", 4000 + row % 7, ",", row % 2 * 80, ",", row % 4 == 0 ? "udp" : "tcp", ",",
                 row * row, ",0.", row % 9, ",z", row % 4, ",", 7 * row + 100, ",ok,case ", row, ",",
                 Index{attack}, ",", attack ? 9 : 2, ",", attack ? join("t", row % 2) : "clean", ",",
                 attack ? std::array{"Port Scan", "port_scan"}.at(row % 2) : "Normal", "\n");
  }
  return Sheet(text);
}

TEST_F(Tables, OnlyMeasurementsBecomeFeatures) {
  const FlowTable table = read(own_table().text());
  EXPECT_EQ(table.layout, "table");
  EXPECT_THAT(names_of(table.numbers), ElementsAre("bytes", "dport", "jitter"));
  EXPECT_THAT(names_of(table.categories), ElementsAre("dport", "proto", "zone"));
  EXPECT_EQ(class_counts(table), (Counts{{"benign", 40}, {"port scan", 20}}));
  EXPECT_EQ(table.times.at(2), kNoon + 11);
  EXPECT_EQ(table.bytes[3], kept(9));
  EXPECT_TRUE(table.has_addresses);
  const std::string told = listed(table.notes);
  for (const char* column :
       {"when", "gateway", "sport", "ticket", "remark", "story", "is_attack", "grade", "tool"}) {
    EXPECT_THAT(told, HasSubstr(quote(column)));
  }

  Sheet reversed = own_table();
  for (Row& row : reversed.rows) std::ranges::reverse(row.begin() + 1, row.end());
  expect_same(read("Exported,today\nRows,60\n\n" + reversed.text()), table);
  expect_same(read(replace_all(own_table().text(";"), ";0.", ";0,")), table);
}

TEST_F(Tables, AModelsColumnsAreNeverRetyped) {
  const FlowTable trained = read(own_table().text());
  Sheet later = own_table().without({"Class", "is_attack", "tool", "remark"});
  later.rows.resize(2);
  later.at(1, "zone") = "7";
  later.at(1, "jitter") = "";
  const FlowTable table = read(later.text(), {.trained_columns = trained.columns});
  EXPECT_EQ(names_of(table.numbers), names_of(trained.numbers));
  EXPECT_EQ(names_of(table.categories), names_of(trained.categories));
  EXPECT_THAT(table.labels.codes, IsEmpty());
  EXPECT_EQ(table.columns, trained.columns);
  expect_same(read(own_table().text(), {.trained_columns = trained.columns}), trained);
  EXPECT_THAT(refused(later.without({"zone"}).text(), {.trained_columns = trained.columns}),
              HasSubstr("lacks the column zone"));
}

TEST_F(Tables, AFileAndFlagsOverrideInference) {
  const std::string file =
      save("columns.toml",
           "label = 'tool'\nbenign = ['clean']\ncategories = ['jitter', 'grade']\nignore = ['zone']\n");
  const FlowTable table = read(own_table().text(), {.numbers = {"grade"}, .columns_file = file});
  EXPECT_THAT(names_of(table.numbers), ElementsAre("bytes", "dport", "grade"));
  EXPECT_THAT(names_of(table.categories), ElementsAre("dport", "jitter", "proto"));
  EXPECT_EQ(class_counts(table), (Counts{{"benign", 40}, {"t0", 10}, {"t1", 10}}));
  EXPECT_THAT(refused(own_table().text(), {.columns_file = save("c.toml", "\nlable = 'x'")}),
              HasSubstr("c.toml, line 2: unknown key \"lable\""));
  EXPECT_THAT(refused(own_table().text(), {.time = "Then"}), HasSubstr("no column \"Then\""));
}

TEST_F(Tables, AStrayWordDoesNotRetypeNumbers) {
  for (const char* cell : {"many", "\"1,234\""}) {
    Sheet sheet = own_table();
    sheet.at(9, "Bytes") = cell;
    EXPECT_THAT(refused(sheet.text()), HasSubstr("line 10: the column bytes holds"));
  }
}

TEST_F(Tables, TooManyCategoriesAndGzipBombsAreRefused) {
  std::string text = "kind,size\n";
  for (Index row = 0; row < 140'000; ++row) text += join("k", row, ",1\n");
  EXPECT_THAT(refused(text, {.categories = {"kind"}}), HasSubstr("kind has more than the limit of 131072"));

  std::string bomb = gzipped("#fields\tkind\tsize\na\t1\n");
  const std::string part = gzipped(join(std::string(200'000, '#'), "\n"));
  for (int copy = 0; copy < 1000; ++copy) bomb += part;
  EXPECT_THAT(refused(bomb), HasSubstr("unpacks to more than the limit"));
}

TEST_F(Times, SpellingsOfOneMomentAgree) {
  for (const char* text :
       {"1706702400", "1706702400000", "1706702400000000", "1706702400000000000", "2024-01-31 12:00",
        "2024-01-31T12:00:00.000Z", "2024/01/31 07:00:00 -05:00", "31/01/2024 12:00:00 PM", "1/31/24 12:00",
        "31.01.2024 12:00:00,0", "31-Jan-2024 13:30+0130", "Wed, 31 Jan 2024 12:00:00 GMT",
        "January 31, 2024, 12:00 pm"}) {
    EXPECT_EQ(parse_time(text).value_or(Moment{}).seconds, kNoon) << text;
  }
  EXPECT_EQ(parse_time("31/01/2024 12:00 AM").value_or(Moment{}).seconds, kNoon - 12 * 3600);
  for (const char* text : {"", "12:00:00", "23:00.3", "2023-02-29", "31/31/2024", "2024-01-31 24:00",
                           "2024-01-31 12:00 CET", "10.0.0.1"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST_F(Times, AreNeverGuessed) {
  const auto with = [&](const char* first, const char* second, const ReadOptions& options = {}) {
    return read(flows_of("cicflowmeter", 0, {"Timestamp", first, second}), options);
  };
  constexpr double kFebruary = kNoon + 86400 + 3 * 3600;  // the first, at 15:00
  EXPECT_THAT(with("1/2/2024 15:00", "31/1/2024 12:00").times, ElementsAre(kFebruary, kNoon));
  EXPECT_THAT(with("2/1/2024 15:00", "1/31/2024 12:00").times, ElementsAre(kFebruary, kNoon));
  EXPECT_THAT(with("2/1/2024 15:00", "", {.dates = "month-first"}).times, ElementsAre(kFebruary, kFebruary));
  EXPECT_THAT(with("1/2/2024 3:00", "31/1/2024 12:00", {.clock = "daytime"}).times,
              ElementsAre(kFebruary, kNoon));

  for (const auto& [table, cause] :
       {std::pair{with("1/2/2024 15:00", "1/2/2024 15:00"),
                  "line 2: \"1/2/2024 15:00\" may have the day or the month first"},
        {with("31/1/2024 3:00", "31/1/2024 9:00"), "may be a 12-hour time"},
        {with("180", "7"), "which is no date and time"}}) {
    EXPECT_THAT(table.times, IsEmpty());
    EXPECT_THAT(table.notes, ElementsAre(HasSubstr(cause)));
  }
  EXPECT_THAT(refusal([&] { with("31/1/2024 15:00", "soon"); }),
              HasSubstr("line 3: the column timestamp holds \"soon\""));

  const FlowTable some =
      read_flows(Row{save("a", flows_of("cicflowmeter", 0, {"Timestamp", "2024-01-31", "2024-01-31"})),
                     save("b", flows_of("cicflowmeter", 0, {"Protocol", "6", "6"}))});
  EXPECT_THAT(some.times, IsEmpty());
  EXPECT_THAT(some.notes, ElementsAre(HasSubstr("b has none, so no times are used")));
}

TEST(RealData, HasItsPublishedCounts) {
  const char* folder = std::getenv("WEIR_DATA_DIR");
  if (folder == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  struct File {
    const char* name;
    const char* layout;
    Index rows;
    Counts classes;
    bool timed = false;
    std::size_t notes = 0;
  };
  const File files[] = {
      {"nsl-kdd/KDDTrain+.txt.gz",
       "nsl-kdd",
       125973,
       {{"benign", 67343}, {"dos", 45927}, {"probe", 11656}, {"r2l", 995}, {"u2r", 52}}},
      {"nsl-kdd/KDDTest+.txt.gz",
       "nsl-kdd",
       22544,
       {{"benign", 9711}, {"dos", 7458}, {"probe", 2421}, {"r2l", 2754}, {"u2r", 200}}},
      {"nsl-kdd/KDDTrain+_20Percent.arff.gz", "nsl-kdd", 25192, {{"benign", 13449}, {"anomaly", 11743}}},
      {"unsw-nb15/UNSW_NB15_training-set.csv.gz",
       "unsw-nb15",
       82332,
       {{"benign", 37000}, {"generic", 18871}, {"worms", 44}}},
      {"unsw-nb15/UNSW-NB15_1_head.csv.gz", "unsw-nb15", 3400, {{"benign", 3283}, {"exploits", 70}}, true},
      {"cicids2017/Friday-DDos_MachineLearningCVE_slice.csv.gz",
       "cicflowmeter",
       9998,
       {{"benign", 9998}},
       false,
       1},
      {"cicids2017/Friday-DDos_TrafficLabelling_head.csv.gz",
       "cicflowmeter",
       299,
       {{"benign", 299}},
       false,
       2},
      {"cicids2017/web_attacks_balanced_reencoded.csv.gz",
       "cicflowmeter",
       7267,
       {{"benign", 5087}, {"web attack - xss", 652}},
       false,
       1},
      {"cicids2017-improved",
       "cicflowmeter",
       43419,
       {{"benign", 5000}, {"botnet", 736}, {"heartbleed", 11}, {"web attack - xss", 18}},
       true},
      {"bot-iot/Data_exfiltration.csv.gz", "bot-iot", 142, {{"benign", 24}, {"theft", 118}}, true},
      {"netflow/NF-ToN-IoT-v2.csv.gz",
       "netflow-v2",
       10000,
       {{"benign", 3555}, {"scanning", 2282}, {"ransomware", 1}}},
      {"netflow/NF-BoT-IoT-v2.csv.gz", "netflow-v2", 278781, {{"benign", 1285}, {"dos", 167004}}},
      {"netflow/NF-UNSW-NB15-v2.no-addresses.csv.gz", "netflow-v2", 71709, {{"benign", 68857}}},
      {"netflow/NF-ToN-IoT-v2.no-addresses.csv.gz", "netflow-v2", 50822, {{"benign", 18299}}},
      {"netflow/NF-CSE-CIC-IDS2018-v2.no-addresses.csv.gz", "netflow-v2", 37788, {{"benign", 33272}}},
      {"netflow/NF-CSE-CIC-IDS2018-v2.csv.gz", "netflow-v2", 148, {}},
      {"netflow/NF-UQ-NIDS-v1.csv.gz", "netflow-v1", 300, {}},
      {"zeek/iot23-capture-34-1.conn.log.labeled.gz",
       "zeek",
       23145,
       {{"benign", 1923}, {"ddos", 14394}},
       true},
      {"zeek/mixed.conn.json.log.gz", "zeek", 576, {}, true},
      {"suricata/eve.json.gz", "suricata", 3512, {}, true, 1},
      {"argus/sample.binetflow.gz", "argus", 6751, {}, true},
  };
  for (const File& file : files) {
    SCOPED_TRACE(file.name);
    const FlowTable table = read_flows(Row{join(folder, "/", file.name)});
    EXPECT_EQ(table.layout, file.layout);
    EXPECT_EQ(table.rows, file.rows);
    EXPECT_THAT(class_counts(table), testing::IsSupersetOf(file.classes));
    EXPECT_EQ(table.times.size(), file.timed ? file.rows : 0);
    EXPECT_THAT(table.notes, testing::SizeIs(file.notes));
  }
}

}  // namespace
}  // namespace weir::io
