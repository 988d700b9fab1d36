#include "io/flows/parse_chunk.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/flows/dictionary.h"
#include "io/flows/record.h"

namespace weir::io {
namespace {

/// Most cells are small whole numbers, and looking their logarithm up is several times faster.
class SignedLog {
 public:
  SignedLog() : table_(kSize) {
    for (int value = 0; value < kSize; ++value) table_[value] = compute(value);
  }

  float operator()(double value) const {
    const int whole = 0 <= value && value < kSize ? static_cast<int>(value) : 0;
    return whole == value ? table_[whole] : compute(value);
  }

 private:
  static constexpr int kSize = 1 << 16;
  static float compute(double value) {
    return static_cast<float>(std::copysign(std::log1p(std::abs(value)), value));
  }

  std::vector<float> table_;
};

const SignedLog& shared_signed_log() {
  static const SignedLog kLog;
  return kLog;
}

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
        out_{.flows = empty_table(*schema.layout)},
        values_(schema.columns.size()),
        categories_(out_.flows.categories.size()) {}

  ParsedChunk parse(const TextChunk& chunk) && {
    // A flow takes a byte per column or more, which bounds the room that empty lines can claim.
    const Index most_rows = std::min(chunk.lines, std::ssize(chunk.text) / std::ssize(schema_.columns) + 1);
    for (NumberColumn& column : out_.flows.numbers) column.values.reserve(most_rows);
    out_.flows.has_addresses = schema_.has_addresses;
    line_ = chunk.first_line;
    try {
      for (std::string_view text = chunk.text; !text.empty(); ++line_) add_line(take_line(text));
    } catch (const Error& error) {
      fail(place(schema_.path, line_), ": ", error.what());
    }
    return std::move(out_);
  }

 private:
  void add_line(std::string_view line) {
    record_.split(line, schema_.delimiter);
    const Index width = std::ssize(schema_.columns);
    const Index filled = record_.filled_size();
    if (filled == 0) {
      count(out_.tallies.empty_rows);
    } else if (record_.size() < width || filled > width) {
      fail("the row is too ", filled > width ? "long" : "short", ": it has ", counted(record_.size(), "cell"),
           ", and line ", schema_.first_line, " has ", width);
    } else if (is_header()) {
      count(out_.tallies.repeated_headers);
    } else {
      add_features();
      add_edge();
      add_label();
      ++out_.flows.rows;
    }
  }

  bool is_header() const {
    if (parse_plain_number(record_[schema_.duration], schema_.decimal_mark) >= 0) return false;
    for (Index cell = 0; cell < std::ssize(schema_.columns); ++cell) {
      if (column_key(record_[cell]) != schema_.columns[cell]) return false;
    }
    return true;
  }

  void add_features() {
    auto number_column = out_.flows.numbers.begin();
    std::size_t category = 0;
    for (std::size_t index = 0; index < schema_.features.size(); ++index) {
      const Layout::Feature& feature = schema_.layout->features[index];
      const std::string_view cell = record_[schema_.features[index]];
      bool missing = false;
      if (feature.role != Role::kWord) {
        double value = parse_plain_number(cell, schema_.decimal_mark);
        if (value < 0) value = unusual_number(feature.name, cell);
        missing = std::isnan(value);
        values_[schema_.features[index]] = value;
        if (gives_number(feature.role)) (number_column++)->values.push_back(signed_log_(value));
      }
      if (gives_category(feature.role)) {
        CategoryColumn& column = out_.flows.categories[category];
        column.codes.push_back(encode(cell, categories_[category++], column.values,
                                      [&] { return category_name(cell, schema_.decimal_mark); }));
        missing = column.values[column.codes.back()].empty();
      }
      if (missing) count(out_.tallies.repairs, feature.name);
    }
  }

  void add_edge() {
    const auto amount = [&](Index cell) { return values_[cell] > 0 ? values_[cell] : 0; };  // 0 for NaN too
    double bytes = 0;
    for (const Index cell : schema_.bytes) bytes += amount(cell);
    out_.flows.bytes.push_back(signed_log_(bytes));
    out_.flows.durations.push_back(signed_log_(amount(schema_.duration) * schema_.layout->seconds_per_unit));
    out_.flows.sources.push_back(endpoint(schema_.source, schema_.layout->source, "from"));
    out_.flows.destinations.push_back(endpoint(schema_.destination, schema_.layout->destination, "to"));
  }

  std::int32_t endpoint(const std::vector<Index>& cells, const Layout::Endpoint& role,
                        std::string_view side) {
    if (schema_.has_addresses) {
      const std::string_view address = record_[cells.front()];
      if (address.empty()) count(out_.tallies.repairs, role.address);
      return encode(address, endpoints_, out_.endpoints, [&] { return std::string(address); });
    }
    // No cell holds a line break, so a stand-in never equals an address or one of the other side.
    stand_in_ = side;
    for (const Index cell : cells) stand_in_.append(1, '\n').append(record_[cell]);
    return encode(stand_in_, endpoints_, out_.endpoints, [&] {
      std::string name(side);
      for (const Index cell : cells)
        name.append(1, '\n').append(category_name(record_[cell], schema_.decimal_mark));
      return name;
    });
  }

  void add_label() {
    CategoryColumn& labels = out_.flows.labels;
    const std::string_view cell = schema_.label == kNone ? "" : record_[schema_.label];
    labels.codes.push_back(
        encode(cell, labels_, labels.values, [&] { return category_name(cell, schema_.decimal_mark); }));
    if (labels.values[labels.codes.back()].empty()) count(out_.tallies.unlabelled);
  }

  void count(Tally& tally, std::string_view column = {}) const {
    if (tally.count++ == 0) tally.first = join("line ", line_, column.empty() ? "" : ", column ", column);
  }

  [[gnu::noinline]] double unusual_number(std::string_view column, std::string_view cell) const {
    if (const std::optional<double> value = parse_number(cell, schema_.decimal_mark)) return *value;
    const bool has_marks = cell.find_first_not_of("0123456789+-.,' ") == std::string_view::npos;
    fail("the column ", column, " holds ", quote(cell), ", which is not a number",
         has_marks ? join(" with a decimal ", schema_.decimal_mark == '.' ? "point" : "comma",
                          " and no thousands separator")
                   : "");
  }

  const Schema& schema_;
  const SignedLog& signed_log_ = shared_signed_log();
  ParsedChunk out_;
  Index line_ = 0;
  Record record_;
  std::vector<double> values_;  ///< the line's numbers, by column
  std::string stand_in_;
  std::vector<Dictionary> categories_;
  Dictionary endpoints_;
  Dictionary labels_;
};

}  // namespace

FlowTable empty_table(const Layout& layout) {
  FlowTable table{.layout = std::string(layout.name), .labels = {.name = "label"}};
  for (const Layout::Feature& feature : layout.features) {
    if (gives_number(feature.role)) table.numbers.push_back({.name = column_key(feature.name)});
    if (gives_category(feature.role)) table.categories.push_back({.name = column_key(feature.name)});
  }
  return table;
}

ParsedChunk parse_chunk(const TextChunk& chunk, const Schema& schema) {
  return ChunkParser(schema).parse(chunk);
}

}  // namespace weir::io
