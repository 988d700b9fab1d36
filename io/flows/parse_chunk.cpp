#include "io/flows/parse_chunk.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "io/flows/cells.h"
#include "io/flows/class_names.h"
#include "io/flows/kept_cells.h"
#include "io/flows/portable.h"
#include "io/flows/signed_log.h"

namespace weir::io {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// The code of `cell`. Its name is worked out only the first time that the chunk spells it so.
template <class Name>
std::int32_t encode(std::string_view cell, Dictionary& spellings, std::vector<std::string>& names,
                    const Name& name) {
  const std::int32_t code = spellings.code(cell);
  if (code == std::ssize(names)) names.push_back(name());
  return code;
}

class ChunkParser {
 public:
  explicit ChunkParser(const Schema& schema)
      : schema_(schema),
        layout_(*schema.layout),
        rows_(schema.dialect),
        cells_(rows_.cells()),
        keeper_(schema),
        out_{.flows = empty_table(layout_.portable != nullptr ? portable_layout() : layout_)},
        values_(layout_.features.size()),
        duration_(layout_.feature(layout_.duration)),
        spellings_(out_.flows.categories.size()) {
    auto number_column = out_.flows.numbers.begin();
    for (Index feature = 0; feature < std::ssize(layout_.features); ++feature) {
      const Role role = layout_.features[feature].role;
      const bool kept = gives_number(role) && layout_.portable == nullptr;
      std::vector<float>* out = kept ? &(number_column++)->values : &unused_;
      if (role != Role::kWord)
        numeric_.push_back({feature, schema.features[feature], role == Role::kElapsed, out});
      if (gives_category(role)) categories_.push_back(feature);
    }
    for (const Name& name : layout_.bytes) bytes_.push_back(layout_.feature(name));
    out_.flows.has_addresses = schema.has_addresses;
    out_.flows.identities.cell_names = keeper_.names();
  }

  ParsedChunk parse(Lines& lines, const ParseLimits& limits) && {
    // A flow takes a byte per column or more, which bounds the room that empty lines can claim.
    make_room(std::min(
        {limits.most_rows, lines.most, std::ssize(lines.text) / std::ssize(schema_.dialect.columns) + 1}));
    for (; !lines.text.empty() && out_.flows.rows < limits.most_rows; ++lines.first) {
      line_ = lines.first;
      try {
        add_line(take_line(lines.text));
      } catch (const ColumnsChanged& error) {
        out_.fault = join(place(schema_.path, line_), ": ", error.what());
        break;
      } catch (const Error& error) {
        const std::string message = join(place(schema_.path, line_), ": ", error.what());
        if (!limits.bad_line) {
          out_.fault = message;
          break;
        }
        limits.bad_line(message);
        out_.bad_rows.push_back(out_.flows.rows);
      }
    }
    make_room(out_.flows.rows);
    return std::move(out_);
  }

 private:
  struct Numeric {
    Index feature;
    Index cell;
    bool elapsed;
    std::vector<float>* logarithms;
  };

  void make_room(Index rows) {
    unused_.resize(rows);
    for (NumberColumn& column : out_.flows.numbers) column.values.resize(rows);
  }

  void add_line(std::string_view line) {
    switch (rows_.read(line)) {
      case LineKind::kEmpty:
        count(out_.tallies.empty_rows);
        break;
      case LineKind::kHeader:
        count(out_.tallies.repeated_headers);
        break;
      case LineKind::kTotals:
        count(out_.tallies.totals);
        break;
      case LineKind::kComment:
        break;
      case LineKind::kFlow:
        is_other_event() ? count(out_.tallies.other_events) : add_flow();
        break;
    }
  }

  bool is_other_event() const {
    if (schema_.event_kind == kNone) return false;
    const std::string_view kind = cells_[schema_.event_kind];
    return kind != layout_.events.flow && !kind.empty() && lower_case(kind) != layout_.events.flow;
  }

  /// All that can fail comes before anything is added, so a bad line leaves no trace.
  void add_flow() {
    if (schema_.dialect.json) require_keys();
    moment_ = schema_.time == kNone ? std::nullopt : read_time(schema_.time);
    read_numbers();
    if (layout_.portable != nullptr) {
      add_portable(layout_.portable->read(source_line()));
    } else {
      add_categories();
      add_edge();
    }
    for (const Index feature : missing_) count(out_.tallies.repairs, layout_.features[feature].name.shown);
    add_label();
    if (schema_.time != kNone) add_time();
    add_identities();
    ++out_.flows.rows;
  }

  /// A missing key is a missing value, but an object that lacks most is some other record.
  void require_keys() const {
    Index balance = 0;
    std::string_view lacking;
    for (std::size_t index = 0; index < layout_.features.size(); ++index) {
      const Layout::Feature& feature = layout_.features[index];
      if (feature.blank == Blank::kNothing) continue;
      const bool absent = cells_[schema_.features[index]].empty();
      if (!absent && layout_.name == kTable) return;
      if (absent) lacking = feature.name.shown;
      balance += absent ? -1 : 1;
    }
    require(balance >= 0, "the object is no flow: it lacks most keys, such as ", lacking);
  }

  std::optional<Moment> read_time(Index column) const {
    const std::string_view cell = cells_[column];
    const std::optional<Moment> moment = parse_time(cell, schema_.decimal_mark, schema_.time_style);
    if (!moment && !parse_number(cell, schema_.decimal_mark)) {
      fail("the column ", schema_.dialect.columns[column], " holds ", quote(cell), ", which is not a time",
           schema_.time_style.order == DateOrder::kUnknown ? "" : " in the order that --dates gives");
    }
    return moment;
  }

  /// Writes the row after the last, which counts only once the whole flow is added.
  void read_numbers() {
    const Index row = out_.flows.rows;
    if (row == std::ssize(unused_)) make_room(2 * row + 1);
    missing_.clear();
    for (const Numeric& numeric : numeric_) {
      if (const Index whole = cells_.small_whole_number(numeric.cell); whole >= 0 && !numeric.elapsed) {
        values_[numeric.feature] = static_cast<double>(whole);
        (*numeric.logarithms)[row] = signed_log_(whole);
      } else {
        values_[numeric.feature] = other_number(numeric);
        (*numeric.logarithms)[row] = signed_log_(values_[numeric.feature]);
      }
    }
  }

  [[gnu::noinline]] double other_number(const Numeric& numeric) {
    const std::string_view cell = cells_[numeric.cell];
    if (const double plain = parse_plain_number(cell, schema_.decimal_mark); plain >= 0 && !numeric.elapsed)
      return plain;
    const Layout::Feature& feature = layout_.features[numeric.feature];
    std::optional<double> value;
    if (numeric.elapsed) {
      const std::optional<Moment> end = read_time(numeric.cell);
      // Rounded to microseconds, below which the difference of two Unix times is noise.
      value = end && moment_ ? std::round((end->seconds - moment_->seconds) * 1e6) / 1e6 : kMissing;
    } else {
      value = (feature.role == Role::kPort ? parse_port : parse_number)(cell, schema_.decimal_mark);
    }
    if (!value) fail_number(feature, cell);
    if (!std::isnan(*value)) return *value;
    if (feature.blank == Blank::kNothing && is_blank(cell)) return 0;
    missing_.push_back(numeric.feature);
    return kMissing;
  }

  [[noreturn]] void fail_number(const Layout::Feature& feature, std::string_view cell) const {
    std::string advice;
    if (cell.find_first_not_of("0123456789+-.,' \u00A0\u202F") == std::string_view::npos) {
      advice = join(" with a decimal ", schema_.decimal_mark == '.' ? "point" : "comma",
                    " and no thousands separator");
    } else if (layout_.name == kTable) {
      advice = "; if it is a category, train with --category";
    }
    fail("the column ", feature.name.shown, " holds ", quote(cell), ", which is not a number", advice);
  }

  void add_categories() {
    for (std::size_t index = 0; index < categories_.size(); ++index) {
      const Index feature = categories_[index];
      const auto& [name, role, blank] = layout_.features[feature];
      const bool is_word = role == Role::kWord;
      const std::string_view cell = cells_[schema_.features[feature]];
      CategoryColumn& column = out_.flows.categories[index];
      const std::int32_t code = encode(cell, spellings_[index], column.values, [&] {
        return is_word ? category_name(cell, schema_.decimal_mark) : number_name(values_[feature]);
      });
      column.codes.push_back(code);
      if (is_word && blank == Blank::kFault && column.values[code].empty())
        count(out_.tallies.repairs, name.shown);
    }
  }

  void add_edge() {
    const auto amount = [&](Index feature) {
      return feature != kNone && values_[feature] > 0 ? values_[feature] : 0;  // 0 for NaN too
    };
    double bytes = 0;
    for (const Index feature : bytes_) bytes += amount(feature);
    out_.flows.bytes.push_back(signed_log_(bytes));
    out_.flows.durations.push_back(signed_log_(amount(duration_) * layout_.seconds_per_unit));
    add_endpoints();
  }

  /// An edge has no duration here, as the meters do not agree on it.
  void add_portable(const PortableFlow& flow) {
    FlowTable& flows = out_.flows;
    auto column = flows.numbers.begin();
    for (const double number : flow.numbers()) (column++)->values[flows.rows] = signed_log_(number);
    const auto add_category = [&](std::size_t index, std::string_view spelling, const auto& name) {
      CategoryColumn& category = flows.categories[index];
      category.codes.push_back(encode(spelling, spellings_[index], category.values, name));
      return std::string_view(category.values[category.codes.back()]);
    };
    const std::string_view port =
        add_category(0, flow.port_cell, [&] { return number_name(flow.destination_port); });
    add_category(1, flow.protocol, [&] { return std::string(flow.protocol); });
    const double bytes = flow.bytes[0] + flow.bytes[1];
    flows.bytes.push_back(bytes > 0 ? signed_log_(bytes) : 0);
    flows.durations.push_back(0);
    if (schema_.has_addresses) {
      add_endpoints();
      return;
    }
    const auto stand_in = [&](const std::string& name) {
      return encode(name, endpoints_, flows.identities.endpoints, [&] { return name; });
    };
    flows.sources.push_back(stand_in(join("from\n", flow.protocol, "\n", flow.tcp_flags)));
    flows.destinations.push_back(stand_in(join("to\n", port)));
  }

  void add_endpoints() {
    out_.flows.sources.push_back(endpoint(schema_.source.cells, layout_.source, "from"));
    out_.flows.destinations.push_back(endpoint(schema_.destination.cells, layout_.destination, "to"));
  }

  std::int32_t endpoint(const std::vector<Index>& columns, const Layout::Endpoint& role,
                        std::string_view side) {
    std::vector<std::string>& names = out_.flows.identities.endpoints;
    if (schema_.has_addresses) {
      const std::string_view address = cells_[columns.front()];
      if (address.empty()) count(out_.tallies.repairs, role.address.shown);
      return encode(address, endpoints_, names, [&] { return address_name(address); });
    }
    // No cell of a line holds a line break, so a stand-in never equals an address or one of the other side.
    stand_in_ = side;
    for (const Index column : columns) stand_in_.append(1, '\n').append(cells_[column]);
    return encode(stand_in_, endpoints_, names, [&] {
      std::string name(side);
      for (const Index column : columns)
        name.append(1, '\n').append(category_name(cells_[column], schema_.decimal_mark));
      return name;
    });
  }

  void add_label() {
    CategoryColumn& labels = out_.flows.labels;
    const auto code_of = [&](std::string_view cell) {
      return encode(cell, labels_, labels.values,
                    [&] { return label_name(cell, schema_.decimal_mark, layout_); });
    };
    std::int32_t code = code_of(schema_.label == kNone ? "" : cells_[schema_.label]);
    if (labels.values[code].empty()) {
      const std::string_view second = schema_.second_label == kNone ? "" : cells_[schema_.second_label];
      code = code_of(second == "0" ? kBenign : second);
      if (labels.values[code].empty()) {
        count(out_.tallies.unlabelled);
      } else if (labels.values[code] != kBenign) {
        count(out_.tallies.second_labels, schema_.dialect.columns[schema_.second_label]);
      }
    }
    labels.codes.push_back(code);
  }

  void add_time() {
    out_.flows.times.push_back(moment_ ? moment_->seconds : kMissing);
    out_.month_first_days.push_back(moment_ ? moment_->month_first_days : std::int16_t{0});
    if (moment_) {
      out_.time_evidence.add(
          *moment_, [&] { return join(place(schema_.path, line_), ": ", quote(cells_[schema_.time])); });
    } else {
      count(out_.tallies.repairs, layout_.time.shown);
    }
  }

  void add_identities() {
    const auto port = [&](Index column) {
      const double number = parse_port(cells_[column], schema_.decimal_mark).value_or(kMissing);
      return static_cast<std::int32_t>(0 <= number && number <= 65535 ? number : kNone);
    };
    FlowIdentities& identities = out_.flows.identities;
    if (schema_.source.port != kNone) identities.source_ports.push_back(port(schema_.source.port));
    if (schema_.destination.port != kNone)
      identities.destination_ports.push_back(port(schema_.destination.port));
    if (schema_.id != kNone) identities.ids.push_back(cells_[schema_.id]);
    if (schema_.kept != KeptCells::kNothing) keeper_.keep(source_line(), identities.cells);
  }

  SourceLine source_line() const { return {cells_, schema_.features, values_, schema_.link_header_bytes}; }

  void count(Tally& tally, std::string_view column = {}) const {
    if (tally.count++ == 0) tally.first = join("line ", line_, column.empty() ? "" : ", column ", column);
  }

  const Schema& schema_;
  const Layout& layout_;
  const SignedLog& signed_log_ = shared_signed_log();
  RowReader rows_;
  const Record& cells_;
  CellKeeper keeper_;
  ParsedChunk out_;
  std::vector<float> unused_;  ///< as long as the number columns, for the codes that have none

  // The line at hand.
  Index line_ = 0;
  std::vector<double> values_;  ///< by feature
  std::vector<Index> missing_;
  std::optional<Moment> moment_;
  std::string stand_in_;

  // Features, by their position in the layout.
  std::vector<Numeric> numeric_;
  std::vector<Index> categories_;
  std::vector<Index> bytes_;
  Index duration_;

  std::vector<Dictionary> spellings_;  ///< by category
  Dictionary endpoints_;
  Dictionary labels_;
};

}  // namespace

void Tallies::add(const Tallies& later) {
  for (const auto member :
       {&Tallies::empty_rows, &Tallies::repeated_headers, &Tallies::totals, &Tallies::other_events,
        &Tallies::repairs, &Tallies::second_labels, &Tallies::unlabelled}) {
    (this->*member).add(later.*member);
  }
}

std::vector<std::string> Tallies::notes(std::string_view path) const {
  std::vector<std::string> lines;
  const auto note = [&](const Tally& tally, std::string_view verb, std::string_view noun) {
    if (tally.count > 0)
      lines.push_back(join(path, ": ", verb, " ", counted(tally.count, noun), ", first at ", tally.first));
  };
  note(empty_rows, "skipped", "empty row");
  note(repeated_headers, "skipped", "repeated header");
  note(totals, "skipped", "totals row");
  note(other_events, "skipped", "non-flow event");
  note(repairs, "repaired", "missing, infinite or absurd value");
  note(second_labels, "used another label column for", "empty label");
  return lines;
}

FlowTable empty_table(const Layout& layout) {
  FlowTable table{.layout = std::string(layout.name), .labels = {.name = "label"}};
  for (const Layout::Feature& feature : layout.features) {
    if (gives_number(feature.role)) table.numbers.push_back({.name = feature.name.keys[0]});
    if (gives_category(feature.role)) table.categories.push_back({.name = feature.name.keys[0]});
  }
  return table;
}

ParsedChunk parse_chunk(Lines& lines, const Schema& schema, const ParseLimits& limits) {
  return ChunkParser(schema).parse(lines, limits);
}

}  // namespace weir::io
