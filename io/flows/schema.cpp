#include "io/flows/schema.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/flows/record.h"

namespace weir::io {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr Index kMaxTitleLines = 100;
constexpr Index kNamesOfAHeader = 5;  // of one layout's features; with fewer, the line is something else

using Columns = std::vector<std::string>;

bool is_number(std::string_view cell) {
  const std::optional<double> number =
      parse_number(cell, cell.find(',') == std::string_view::npos ? '.' : ',');
  return number && !std::isnan(*number);
}

/// A title may hold anything, and a fault in a flow is reported when the flow is parsed.
bool try_split(Record& record, std::string_view line, char delimiter) {
  try {
    record.split(line, delimiter);
    return true;
  } catch (const Error&) {
    return false;
  }
}

char commonest_delimiter(std::string_view line) {
  return std::ranges::max(kDelimiters, {}, [&](char delimiter) {
    // A comma counts half, since every cell may hold a decimal one.
    return std::ranges::count(line, delimiter) * (delimiter == ',' ? 1 : 2);
  });
}

Index position(const Columns& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, column_key(name));
  return name.empty() || found == columns.end() ? kNone : found - columns.begin();
}

/// Fills in the layout and columns if `record` is a header.
bool match_header(const Record& record, Schema& schema) {
  Columns columns;
  for (Index cell = 0; cell < record.filled_size(); ++cell) columns.push_back(column_key(record[cell]));
  const auto names_found = [&](const Layout& layout) {
    return std::ranges::count_if(layout.features,
                                 [&](auto feature) { return position(columns, feature.name) >= 0; });
  };
  const Layout& best = *std::ranges::max_element(layouts(), {}, names_found);
  if (names_found(best) < kNamesOfAHeader) return false;
  schema.layout = &best;
  schema.columns = columns;
  return true;
}

/// Whether the cells have the features' types. A few may not, so that a faulty first flow is named as such.
bool has_types_of(const Layout& layout, const Record& record) {
  Index misfits = 0;
  for (Index cell = 0; cell < std::ssize(layout.features); ++cell) {
    const bool wants_word = layout.features[cell].role == Role::kWord;
    if (wants_word && is_number(record[cell])) return false;
    misfits += !wants_word && !is_number(record[cell]);
  }
  return misfits <= std::ssize(layout.features) / 4;
}

/// Fills in the layout and columns if `record` is a flow of a form without a header.
bool match_flow(const Record& record, const ReadOptions& options, Schema& schema) {
  for (const Layout& layout : layouts()) {
    for (const Layout::Headerless& form : layout.headerless) {
      const Index width = std::ssize(layout.features) + std::ssize(form.tail);
      if (record.filled_size() > width || record.size() < width || !has_types_of(layout, record)) continue;
      if (form.ends_in_number && (!is_number(record[width - 1]) || !options.label.empty())) continue;
      schema.layout = &layout;
      for (const Layout::Feature& feature : layout.features)
        schema.columns.push_back(column_key(feature.name));
      for (const std::string_view name : form.tail) schema.columns.push_back(column_key(name));
      if (!form.note.empty()) schema.notes.push_back(join(schema.path, ": ", form.note));
      return true;
    }
  }
  return false;
}

[[noreturn]] void fail_unknown(const std::string& path, Index line, std::string_view text) {
  Layout::Names names;
  for (const Layout& layout : layouts()) names.push_back(layout.name);
  fail<NotFlows>(place(path, line), ": unknown layout: ", quote(text), " is no header or flow of ",
                 listed(names));
}

/// Finds the header or the first flow, and returns the text from the first flow on.
std::string_view find_start(std::string_view text, const ReadOptions& options, Schema& schema) {
  struct Line {
    Index number = 0;
    std::string_view text;
  };
  Line first;
  Line tabular;  // the first with cells enough to be a faulty flow, which must not pass for a title
  Record record;
  for (Index number = 1; !text.empty() && schema.title_lines <= kMaxTitleLines; ++number) {
    const std::string_view from_here = text;
    const std::string_view line = take_line(text);
    schema.first_line = number;
    schema.delimiter = commonest_delimiter(line);
    const Index cells = std::ranges::count(line, schema.delimiter) + 1;
    require<NotFlows>(std::ssize(line) <= kMaxLineBytes && cells <= kMaxColumns, place(schema.path, number),
                      ": the line is past the limit of ", kMaxLineBytes, " bytes or ", kMaxColumns,
                      " columns");
    const bool split = try_split(record, line, schema.delimiter);
    if (split && record.filled_size() == 0) continue;
    if (split && match_header(record, schema)) return text;
    if (split && match_flow(record, options, schema)) {
      if (tabular.number == 0) return from_here;
      fail(place(schema.path, tabular.number), ": ", quote(tabular.text), " is no header or whole flow of ",
           schema.layout->name, ", which has ", schema.columns.size(), " cells in line ", number);
    }
    if (first.number == 0) first = {number, line};
    const bool has_cells = split ? record.filled_size() > (is_number(record[0]) ? 1 : 4) : cells > 4;
    if (tabular.number == 0 && has_cells) tabular = {number, line};
    ++schema.title_lines;
  }
  require<NotFlows>(first.number > 0, schema.path, ": the file is empty");
  const Line& shown = tabular.number > 0 ? tabular : first;
  fail_unknown(schema.path, shown.number, shown.text);
}

/// Gives each role of the layout its column.
void assign_columns(const ReadOptions& options, Schema& schema) {
  const Layout& layout = *schema.layout;
  const std::string where = place(schema.path, schema.first_line);
  std::vector<bool> known(schema.columns.size());
  Layout::Names missing;
  const auto find = [&](std::string_view name) {
    const Index cell = position(schema.columns, name);
    if (cell != kNone) known[cell] = true;
    return cell;
  };
  const auto need = [&](std::string_view name) {
    const auto copies = std::ranges::count(schema.columns, column_key(name));
    require(copies <= 1, where, ": the column ", name, " is there ", copies, " times");
    if (copies == 0 && std::ranges::count(missing, name) == 0) missing.push_back(name);
    return find(name);
  };
  const auto need_all = [&](const Layout::Names& names) {
    std::vector<Index> cells;
    for (const std::string_view name : names) cells.push_back(need(name));
    return cells;
  };
  const auto need_endpoint = [&](const Layout::Endpoint& endpoint) {
    return need_all(schema.has_addresses ? Layout::Names{endpoint.address} : endpoint.stand_in);
  };

  for (const Layout::Feature& feature : layout.features) schema.features.push_back(need(feature.name));
  schema.has_addresses = find(layout.source.address) != kNone || find(layout.destination.address) != kNone;
  schema.source = need_endpoint(layout.source);
  schema.destination = need_endpoint(layout.destination);
  schema.bytes = need_all(layout.bytes);
  schema.duration = need(layout.duration);
  if (!missing.empty()) {
    const Index more = std::max<Index>(std::ssize(missing) - 4, 0);
    missing.resize(missing.size() - more);
    fail(where, ": the header is like ", layout.name, " but lacks the column",
         missing.size() > 1 ? "s " : " ", listed(missing), more > 0 ? join(" and ", more, " more") : "");
  }

  if (!options.label.empty()) {
    const Index cell = position(schema.columns, options.label);
    require(cell != kNone, where, ": there is no label column ", quote(options.label));
    require<UsageError>(!known[cell], where, ": ", quote(options.label),
                        " is an input, so it cannot be the label");
    schema.label = need(options.label);
  }
  for (const std::string_view name : layout.labels) {
    if (find(name) != kNone && schema.label == kNone) schema.label = need(name);
  }
  for (const std::string_view name : layout.ignored) find(name);

  Columns unknown;
  for (std::size_t cell = 0; cell < known.size(); ++cell) {
    if (!known[cell]) unknown.push_back(quote(schema.columns[cell]));
  }
  if (unknown.empty()) return;
  schema.notes.push_back(join(schema.path, ": ignored ", counted(std::ssize(unknown), "column"), " that ",
                              layout.name, " does not have: ", listed(unknown)));
}

/// The mark of the first number in which it cannot be a thousands separator, as it can in 1,234.
char find_decimal_mark(std::string_view text, const Schema& schema) {
  Record record;
  for (Index lines = 0; !text.empty() && lines < 1000; ++lines) {
    if (!try_split(record, take_line(text), schema.delimiter)) continue;
    for (std::size_t index = 0; index < schema.features.size(); ++index) {
      const std::string_view cell =
          schema.features[index] < record.size() ? record[schema.features[index]] : "";
      const std::size_t at = cell.find_first_of(".,");
      if (at == std::string_view::npos || !is_number(cell)) continue;
      const bool below_a_thousand = schema.layout->features[index].role == Role::kCode;
      if (below_a_thousand || cell.size() - at != 4 || at > 3 || cell.front() == '0') return cell[at];
    }
  }
  return schema.delimiter == ';' ? ',' : '.';
}

}  // namespace

Schema recognise(const std::string& path, TextChunk& start, const ReadOptions& options) {
  Schema schema{.path = path};
  const std::string_view flows = find_start(start.text, options, schema);
  assign_columns(options, schema);
  schema.decimal_mark = find_decimal_mark(flows, schema);
  if (schema.title_lines > 0) {
    schema.notes.push_back(join(path, ": skipped ", counted(schema.title_lines, "title line"), " above line ",
                                schema.first_line));
  }
  const auto before = static_cast<Index>(start.text.size() - flows.size());
  start.first_line += std::count(start.text.begin(), start.text.begin() + before, '\n');
  start.text.erase(0, before);
  return schema;
}

}  // namespace weir::io
