#include "io/flows/header.h"

#include <algorithm>
#include <set>

#include "io/flows/cells.h"
#include "io/flows/limits.h"
#include "io/flows/line_source.h"

namespace weir::io {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";

char commonest_delimiter(std::string_view line) {
  return std::ranges::max(kDelimiters, {}, [&](char delimiter) {
    // A comma counts half, since every cell may hold a decimal one.
    return std::ranges::count(line, delimiter) * (delimiter == ',' ? 1 : 2);
  });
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

Columns keys_of(const Record& record) {
  Columns columns;
  for (Index cell = 0; cell < record.filled_size(); ++cell) columns.push_back(column_key(record[cell]));
  return columns;
}

Index numbers_in(const Record& record) {
  Index count = 0;
  for (Index cell = 0; cell < record.size(); ++cell) count += is_number(record[cell]);
  return count;
}

/// The layout that the columns fit best, if they have most of its features.
const Layout* layout_of(const Dialect& dialect, const HeaderSearch& search) {
  const auto has = [&](const Name& name) { return name.find_in(dialect.columns) != kNone; };
  const Layout* best = nullptr;
  Index best_score = -1;
  for (const Layout& layout : search.layouts) {
    if (dialect.json && has(layout.events.kind) && has(layout.events.sign)) return &layout;
    Index found = 0;
    Index missing = 0;
    for (const Layout::Feature& feature : layout.features) {
      const auto is_feature = [&](const std::string& name) { return feature.name.spells(column_key(name)); };
      if (has(feature.name)) {
        ++found;
      } else if (!dialect.json || feature.blank == Blank::kFault) {
        missing += std::ranges::none_of(search.choices.ignore, is_feature);
      }
    }
    const bool fits = search.choices.layout.empty() ? found >= std::max<Index>(4 * missing, 5)
                                                    : found >= std::max<Index>(missing, 1);
    if (fits && found - missing > best_score) {
      best = &layout;
      best_score = found - missing;
    }
  }
  return best;
}

Columns columns_of(const Layout& layout, const Layout::Headerless& form) {
  Columns columns;
  if (form.after_features) {
    for (const Layout::Feature& feature : layout.features) columns.push_back(feature.name.keys[0]);
  }
  for (const std::string_view name : split(form.columns, ',')) columns.push_back(column_key(name));
  return columns;
}

/// Whether the cells have the features' types. A few may not, so that a faulty first flow is named as such.
bool has_types_of(const Layout& layout, const Columns& columns, const Record& record) {
  Index misfits = 0;
  for (const Layout::Feature& feature : layout.features) {
    const std::string_view cell = record[feature.name.find_in(columns)];
    if (feature.role == Role::kWord && is_number(cell)) return false;
    const bool excused = feature.blank == Blank::kNothing && is_blank(cell);
    misfits += !excused && (feature.role == Role::kWord ? cell.empty() : !is_number(cell));
  }
  return misfits <= std::ssize(layout.features) / 4;
}

/// Looks through the first lines in turn.
class Finder {
 public:
  Finder(std::string_view start, const HeaderSearch& search) : search_(search), rest_(start) {}

  std::optional<Header> find() && {
    while (!rest_.empty() && titles_ <= kMaxTitleLines) {
      const Line line = next_line();
      if (trim(line.text).empty()) continue;
      if (first_.number == 0) first_ = line;
      if (std::optional<Header> header = try_line(line)) return header;
    }
    const bool final = search_.final || titles_ > kMaxTitleLines;
    // A few narrow lines may be an export's details, above a header that is still to come.
    if (table_ && (final || table_->dialect.columns.size() > 4)) return table_;
    if (!final) return std::nullopt;
    require<NotFlows>(first_.number > 0, search_.path, ": the file is empty");
    const Line& shown = tabular_.number > 0 ? tabular_ : first_;
    fail<NotFlows>(place(search_.path, shown.number), ": unknown layout: ", quote(shown.text),
                   " is no flow of a known kind, and no header with rows of its width below");
  }

 private:
  struct Line {
    Index number = 0;
    std::string_view text;
    std::string_view onwards;  ///< the line and all after it
    Index titles = 0;          ///< above it
  };

  Line next_line() {
    const std::string_view onwards = rest_;
    const std::string_view text = take_line(rest_);
    ++number_;
    require<NotFlows>(std::ssize(text) <= kMaxLineBytes, place(search_.path, number_),
                      ": the line is past the limit of ", kMaxLineBytes, " bytes");
    return {number_, text, onwards, titles_};
  }

  std::optional<Header> try_line(const Line& line) {
    const std::string_view text = trim(line.text);
    if (!table_) {
      const bool in_array = text == "[" || (text.starts_with('[') && trim(text.substr(1)).starts_with('{'));
      require<NotFlows>(!in_array, place(search_.path, line.number),
                        ": this is a JSON array; make one object a line with `jq -c '.[]'`");
      if (text.starts_with('{')) return json(tabular_.number > 0 ? tabular_ : line);
      if (text.starts_with('@') || text.starts_with('%')) {
        if (std::optional<Header> header = arff(text)) return header;
        if (in_arff_ || text.starts_with('%')) return std::nullopt;
      }
      if (text.starts_with(kFieldsMark)) return zeek(text.substr(kFieldsMark.size()));
      if (text.starts_with("#path\t")) zeek_log_ = text.substr(6);
    }
    return delimited(line);
  }

  Header from_here(Dialect dialect, Index titles) const {
    require<NotFlows>(std::ssize(dialect.columns) <= kMaxColumns, place(search_.path, number_),
                      ": there are more than the limit of ", kMaxColumns, " columns");
    dialect.line = number_;
    return {layout_of(dialect, search_), std::move(dialect), rest_, titles};
  }

  /// The columns are the keys of all objects so far.
  std::optional<Header> json(const Line& first) {
    Dictionary names;
    JsonLine parser;
    for (std::string_view text = first.onwards; !text.empty() && names.size() <= kMaxColumns;) {
      try {
        parser.read(take_line(text), [&](std::string_view name, std::string_view) { names.code(name); });
      } catch (const Error&) {
        if (names.size() == 0 && text.data() - first.onwards.data() > kMaxColumns) break;
      }
    }
    rest_.remove_prefix(rest_.size());
    require<NotFlows>(names.size() > 0 || !search_.final, place(search_.path, number_),
                      ": this is not JSON with one object a line; make it so with `jq -c`");
    if (names.size() == 0) return std::nullopt;
    Dictionary keys;
    for (const std::string& name : names.texts()) keys.code(column_key(name));
    Header header = from_here({.columns = keys.texts(), .json = true}, first.titles);
    header.flows = first.onwards;
    return header;
  }

  std::optional<Header> arff(std::string_view text) {
    const std::string lower = lower_case(text);
    in_arff_ = in_arff_ || lower.starts_with("@relation");
    if (!in_arff_) return std::nullopt;
    if (lower.starts_with("@data")) {
      require<NotFlows>(!attributes_.empty(), place(search_.path, number_),
                        ": no attribute comes before @data");
      return from_here({.columns = attributes_, .quote_mark = '\'', .comment_mark = '%'}, 0);
    }
    if (constexpr std::string_view kMark = "@attribute"; lower.starts_with(kMark)) {
      const std::string_view rest = trim(text.substr(kMark.size()));
      const bool quoted = rest.starts_with('\'') || rest.starts_with('"');
      attributes_.push_back(
          column_key(rest.substr(0, quoted ? rest.find(rest[0], 1) : rest.find_first_of(" \t{"))));
    }
    return std::nullopt;
  }

  Header zeek(std::string_view names) {
    Dialect dialect{
        .delimiter = '\t', .comment_mark = '#', .spaced = names.find("   ") != std::string_view::npos};
    const std::string tabbed = replace_all(std::string(names), "   ", "\t");
    for (const std::string_view name : split(tabbed, '\t')) dialect.columns.push_back(column_key(name));
    Header header = from_here(std::move(dialect), 0);
    require<NotFlows>(header.layout != nullptr || zeek_log_.empty() || zeek_log_ == "conn" ||
                          search_.choices.layout == kTable,
                      search_.path, ": this is Zeek's ", quote(zeek_log_),
                      " log, and flows are in its conn log");
    return header;
  }

  std::optional<Header> delimited(const Line& line) {
    const char delimiter = commonest_delimiter(line.text);
    const Index cells = std::ranges::count(line.text, delimiter) + 1;
    require<NotFlows>(cells <= kMaxColumns, place(search_.path, line.number),
                      ": the line is past the limit of ", kMaxColumns, " columns");
    const bool split = try_split(record_, line.text, delimiter);
    if (split && record_.filled_size() == 0) return std::nullopt;
    if (split && 2 * numbers_in(record_) < record_.filled_size()) {
      Header header = from_here({.columns = keys_of(record_), .delimiter = delimiter}, titles_);
      if (header.layout != nullptr) return header;
      if (!table_ && heads_a_table(header)) table_ = std::move(header);
    }
    if (split && !table_) {
      if (std::optional<Header> header = headerless(line, delimiter)) return header;
    }
    const bool has_cells = split ? record_.filled_size() > (is_number(record_[0]) ? 1 : 4) : cells > 4;
    if (tabular_.number == 0 && has_cells) tabular_ = line;
    ++titles_;
    return std::nullopt;
  }

  /// Names, mostly different, above rows of their width that hold a number.
  bool heads_a_table(const Header& header) const {
    const Columns& columns = header.dialect.columns;
    const std::size_t different = std::set(columns.begin(), columns.end()).size();
    if (columns.size() < 2 || numbers_in(record_) > 0 || 4 * different < 3 * columns.size()) return false;
    for (Index cell = 0; cell < std::ssize(columns); ++cell) {
      if (is_address(record_[cell])) return false;
    }
    Index lines = 0;
    Index fitting = 0;
    Index numbers = 0;
    RowReader rows(header.dialect);
    for (std::string_view text = rest_; !text.empty() && lines < 50; ++lines) {
      try {
        const LineKind kind = rows.read(take_line(text));
        lines -= kind == LineKind::kEmpty;
        fitting += kind != LineKind::kEmpty;
        if (kind == LineKind::kFlow) numbers += numbers_in(rows.cells());
      } catch (const Error&) {
        continue;
      }
    }
    return 2 * fitting > lines && numbers > 0;
  }

  std::optional<Header> headerless(const Line& line, char delimiter) const {
    if (record_.size() < 5) return std::nullopt;
    for (const Layout& layout : search_.layouts) {
      for (const Layout::Headerless& form : layout.headerless) {
        Columns columns = columns_of(layout, form);
        const Index width = std::ssize(columns);
        if (record_.filled_size() > width || record_.size() < width ||
            !has_types_of(layout, columns, record_))
          continue;
        if (form.ends_in_number && (!is_number(record_[width - 1]) || !search_.choices.label.empty()))
          continue;
        // An earlier line with cells enough is a faulty flow, which must not pass for a title.
        const Line& first = tabular_.number > 0 ? tabular_ : line;
        const char comment_mark = delimiter == '\t' ? '#' : '\n';  // Zeek's, when it starts the next log
        return Header{&layout,
                      {.columns = std::move(columns),
                       .line = line.number,
                       .delimiter = delimiter,
                       .comment_mark = comment_mark},
                      first.onwards,
                      first.titles,
                      form.note};
      }
    }
    return std::nullopt;
  }

  const HeaderSearch& search_;
  std::string_view rest_;
  Index number_ = 0;
  Index titles_ = 0;
  Record record_;

  Line first_;
  Line tabular_;                 ///< the first with cells enough to be a flow
  std::optional<Header> table_;  ///< the first line that could head a table of no known layout
  bool in_arff_ = false;
  Columns attributes_;
  std::string_view zeek_log_;
};

}  // namespace

std::optional<Header> find_header(std::string_view start, const HeaderSearch& search) {
  return Finder(start, search).find();
}

}  // namespace weir::io
