#include "io/flows/rows.h"

#include <algorithm>

#include "io/flows/cells.h"
#include "io/flows/limits.h"
#include "io/text.h"

namespace weir::io {

RowReader::RowReader(const Dialect& dialect)
    : dialect_(dialect),
      may_start_with_digit_(dialect.columns.empty() || is_digit(dialect.columns.front()[0])) {
  if (!dialect.json) return;
  json_.emplace();
  json_cells_.resize(dialect.columns.size());
}

LineKind RowReader::read(std::string_view line) {
  require(std::ssize(line) <= kMaxLineBytes, "the line is longer than the limit of ", kMaxLineBytes,
          " bytes");
  if (dialect_.json) return read_json(line);
  const bool marked_as_header = line.starts_with(kFieldsMark);
  if (marked_as_header) line.remove_prefix(kFieldsMark.size());
  if (line.starts_with(dialect_.comment_mark)) return LineKind::kComment;
  if (dialect_.spaced) line = respaced_ = replace_all(std::string(line), "   ", "\t");

  record_.split(line, dialect_.delimiter, dialect_.quote_mark);
  const Index filled = record_.filled_size();
  if (filled == 0) return LineKind::kEmpty;
  if (const std::string_view first = record_[0];
      first.empty() || !is_digit(first[0]) || may_start_with_digit_) {
    if (const LineKind kind = read_words(marked_as_header); kind != LineKind::kFlow) return kind;
  }
  const Index width = std::ssize(dialect_.columns);
  if (record_.size() < width || filled > width) {
    fail("the row is too ", filled > width ? "long" : "short", ": it has ", counted(record_.size(), "cell"),
         ", and line ", dialect_.line, " has ", width);
  }
  return LineKind::kFlow;
}

/// The slow way, for a line that starts with a word.
LineKind RowReader::read_words(bool marked_as_header) const {
  const Columns& columns = dialect_.columns;
  const auto is_name = [&](Index cell) { return std::ranges::count(columns, column_key(record_[cell])) > 0; };
  const Index filled = record_.filled_size();
  Index names = 0;
  while (names < filled && is_name(names) && (names == 0 || !record_[names].empty())) ++names;
  if (!marked_as_header && 2 * names <= std::ssize(columns))
    return is_totals() ? LineKind::kTotals : LineKind::kFlow;

  bool same = filled == std::ssize(columns);
  for (Index cell = 0; same && cell < filled; ++cell) same = column_key(record_[cell]) == columns[cell];
  require<ColumnsChanged>(same, "this header has other columns than line ", dialect_.line,
                          "; give its flows as a file of their own");
  return LineKind::kHeader;
}

/// A word such as "Total", and otherwise only numbers.
bool RowReader::is_totals() const {
  constexpr std::string_view kWords[] = {"total", "totals",  "grand_total", "subtotal",
                                         "sum",   "average", "mean"};
  Index cell = 0;
  while (record_[cell].empty()) ++cell;
  if (record_[cell].size() > 12 || std::ranges::count(kWords, column_key(record_[cell])) == 0) return false;
  while (++cell < record_.size()) {
    if (!is_blank(record_[cell]) && !is_number(record_[cell])) return false;
  }
  return true;
}

LineKind RowReader::read_json(std::string_view line) {
  if (trim(line).empty()) return LineKind::kEmpty;
  for (std::string& cell : json_cells_) cell.clear();
  json_->read(line, [this](std::string_view name, std::string_view text) {
    const std::int32_t code = json_names_.code(name);
    if (code == std::ssize(json_columns_))
      json_columns_.push_back(Name(std::string(name)).find_in(dialect_.columns));
    if (json_columns_[code] != kNone) json_cells_[json_columns_[code]] = text;
  });
  record_.assign(json_cells_);
  return LineKind::kFlow;
}

Sample sample_of(std::string_view text, const Dialect& dialect, Index most_rows) {
  Sample sample;
  RowReader rows(dialect);
  while (!text.empty() && std::ssize(sample) < most_rows) {
    try {
      if (rows.read(take_line(text)) != LineKind::kFlow) continue;
    } catch (const Error&) {
      --most_rows;
      continue;
    }
    std::vector<std::string>& row = sample.emplace_back();
    for (Index cell = 0; cell < std::ssize(dialect.columns); ++cell) row.emplace_back(rows.cells()[cell]);
  }
  return sample;
}

}  // namespace weir::io
