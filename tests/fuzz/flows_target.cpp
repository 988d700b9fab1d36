// An input is a byte that picks the options, and then a flow file.

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>

#include "io/flow_stream.h"
#include "io/flows/layout.h"
#include "io/text.h"
#include "tests/fuzz/targets.h"

namespace weir::fuzz {
namespace {

using Texts = std::vector<std::string>;

void check_category(const io::CategoryColumn& column, Index rows, Index lowest = 0) {
  require<Violation>(std::ssize(column.codes) == rows, "the category ", column.name, " has another length");
  for (const std::int32_t code : column.codes) {
    require<Violation>(lowest <= code && code < std::ssize(column.values), "a code of ", column.name,
                       " is out of range");
  }
  for (const std::string& text : column.values)
    require<Violation>(io::valid_utf8(text) == text, "a value is not UTF-8");
}

void check_table(const io::FlowTable& table, bool streamed) {
  const auto rows = static_cast<std::size_t>(table.rows);
  require<Violation>(rows > 0, "a table has no flows");
  for (const io::NumberColumn& column : table.numbers) {
    require<Violation>(column.values.size() == rows, "the number ", column.name, " has another length");
    for (const float value : column.values) require<Violation>(!std::isinf(value), "a number is infinite");
  }
  for (const io::CategoryColumn& column : table.categories) check_category(column, table.rows);
  if (!table.labels.codes.empty()) check_category(table.labels, table.rows, streamed ? kNone : 0);

  const io::FlowIdentities& identities = table.identities;
  for (const std::size_t size : {table.times.size(), identities.source_ports.size(),
                                 identities.destination_ports.size(), identities.ids.ends.size()}) {
    require<Violation>(size == 0 || size == rows, "an optional column has another length");
  }
  for (const double time : table.times) require<Violation>(std::isfinite(time), "a time is not finite");
  for (std::size_t row = 0; row < rows; ++row) {
    require<Violation>(
        std::max(table.sources.at(row), table.destinations.at(row)) < std::ssize(identities.endpoints),
        "an endpoint has no name");
    for (const float weight :
         {table.bytes.at(row), table.durations.at(row), static_cast<float>(table.protocols.at(row))}) {
      require<Violation>(std::isfinite(weight) && weight >= 0, "an edge weighs ", weight);
    }
  }
}

/// What a model sees of each flow, whatever the table's codes.
void add_features(const io::FlowTable& table, Texts& flows) {
  for (Index row = 0; row < table.rows; ++row) {
    std::string& flow = flows.emplace_back();
    for (const io::NumberColumn& column : table.numbers)
      flow += join(std::bit_cast<std::uint32_t>(column.values[row]), "\n");
    for (const io::CategoryColumn& column : table.categories)
      flow += join(column.values[column.codes[row]], "\n");
  }
}

io::ReadOptions options_for(char choice) {
  switch (choice) {
    case 'T':
      return {.layout = "table"};
    case 'D':
      return {.dates = "month-first", .clock = "daytime"};
    case 'L':
      return {.label = "label", .benign = {"ok"}};
    case 'P':
      return {.features = "portable"};
    case 'M':
      return {.trained_columns =
                  "layout = 'table'\nlabel = 'label'\ntime = 'time'\nnumbers = ['bytes']\ncategories = "
                  "['proto']"};
    default:
      return {};
  }
}

bool check(std::string_view input, const std::string& folder) {
  if (input.empty()) return false;
  const Texts paths = {folder + "/flows"};
  std::ofstream(paths[0], std::ios::binary) << input.substr(1);
  io::ReadOptions options = options_for(input[0]);
  options.identities = true;

  Texts whole;
  const bool accepted = accepts([&] {
    const io::FlowTable table = io::read_flows(paths, options);
    check_table(table, false);
    add_features(table, whole);
    options.trained_columns = table.columns;
  });

  Texts streamed;
  std::string refusal;
  accepts([&] {
    io::FlowStream stream(paths,
                          {.reading = options, .bad_line = [&](std::string_view line) { refusal = line; }});
    while (const std::optional<io::FlowTable> table = stream.next(3, std::chrono::hours(1))) {
      check_table(*table, true);
      require<Violation>(table->row_numbers.at(0) > std::ssize(streamed), "a row number is used twice");
      add_features(*table, streamed);
    }
  });
  // A stream settles the layout by the lines that it has. It has them all if the file is small, is not
  // gzipped and ends in a newline.
  const bool seen_whole =
      input.size() < 64 << 10 && input.ends_with('\n') && !input.substr(1).starts_with('\x1F');
  require<Violation>(!accepted || !seen_whole || streamed == whole,
                     "a stream gives other flows than the file; ", refusal);
  return accepted;
}

std::string gzipped(std::string text) {
  z_stream gzip{};
  deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&gzip, text.size()), '\0');
  gzip.next_in = reinterpret_cast<Bytef*>(text.data());
  gzip.avail_in = text.size();
  gzip.next_out = reinterpret_cast<Bytef*>(packed.data());
  gzip.avail_out = packed.size();
  deflate(&gzip, Z_FINISH);
  packed.resize(gzip.total_out);
  deflateEnd(&gzip);
  return packed;
}

/// One made-up flow, as names and cells.
std::vector<std::pair<std::string, std::string>> flow_of(const io::Layout& layout) {
  std::vector<std::pair<std::string, std::string>> cells;
  cells.reserve(layout.features.size());
  for (const io::Layout::Feature& feature : layout.features) {
    cells.emplace_back(feature.name.shown, feature.role == io::Role::kWord ? "tcp" : to_text(cells.size()));
  }
  for (const auto& [name, cell] : {std::pair{&layout.source.address, "10.0.0.1"},
                                   {&layout.destination.address, "fe80::1"},
                                   {&layout.source.port, "0x08"},
                                   {&layout.id, "c1"},
                                   {&layout.time, "2024-01-31T12:00:00.5+0100"},
                                   {&layout.end, "31/01/2024 1:00 PM"},
                                   {&layout.events.kind, "flow"},
                                   {&layout.labels.front(), "Normal"}}) {
    if (!name->empty()) cells.emplace_back(name->shown, cell);
  }
  return cells;
}

void add_seeds(const io::Layout& layout, Texts& seeds) {
  Texts names;
  Texts cells;
  Texts members;
  std::string attributes = "@relation flows\n";
  for (const auto& [name, cell] : flow_of(layout)) {
    names.push_back(name);
    cells.push_back(cell);
    members.push_back(join(io::json_string(name), ":", io::json_string(cell)));
    attributes += join("@attribute '", name, "' real\n");
  }
  const std::string flow = io::listed(cells) + "\n";
  const std::string table = join(io::listed(names), "\n", flow, flow);
  seeds.push_back("-" + table);
  if (cells.size() > 25) return;  // long seeds only slow the search
  seeds.push_back("-#fields\t" + io::replace_all(table, ", ", "\t"));
  seeds.push_back(join("-{", io::listed(members), "}\n"));
  seeds.push_back(join("-", attributes, "@data\n", flow));
}

}  // namespace

Target flows_target() {
  Target target{.name = "flows", .check = check};
  std::string table = "id;time;src;dst;proto;dport;bytes;zone;label\r\n";
  for (int row = 0; row < 21; ++row)
    table +=
        join(row, ";1/", 5 + row, "/24 3:00;a;b;\"tcp\";80;", row % 4, ",5;z", row % 2, ";", row % 2, "\r\n");
  for (const char* choice : {"-", "T", "D", "L", "M"}) target.seeds.push_back(choice + table);
  target.seeds.push_back("-" + gzipped("A title\n\n" + table));
  target.seeds.emplace_back(
      "-{\"ts\":1.5,\"net\":{\"proto\":[\"udp\"],\"bytes\":7},\"ok\":true,\"label\":null}\n");
  target.seeds.emplace_back(
      "PDur,Proto,Dir,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes,SrcPkts\n0,tcp,->,80,S_RA,0,0,2,114,54,"
      "1\n");
  target.seeds.emplace_back(
      R"(P{"flow_id":1,"event_type":"flow","proto":"TCP","tcp":{"tcp_flags_ts":"1b"},"flow":{"pkts_toserver":1,)"
      R"("pkts_toclient":0,"bytes_toserver":60,"bytes_toclient":0}})"
      "\n");
  std::string headerless = "-0,tcp,http,SF";
  for (int cell = 0; cell < 37; ++cell) headerless += ",0.5";
  target.seeds.push_back(headerless + ",smurf.,7\n");

  target.words = {
      "\n",     "\r\n",   ",",   ";",    "\t",    "   ", "\"",    "'",       "\xEF\xBB\xBF", "\x96",
      "\u00E9", "NaN",    "-",   "-inf", "1e300", "0x",  "Total", "#path\t", "#fields\t",    "@data",
      "%",      "{",      "}",   "[",    "null",  "Jan", " PM",   "Z",       "+02:00",       "1706702400000",
      "::",     "attack", "type"};
  for (const io::Layout& layout : io::layouts()) {
    add_seeds(layout, target.seeds);
    for (const io::Name& name : layout.labels) target.words.push_back(name.shown);
  }
  return target;
}

}  // namespace weir::fuzz
