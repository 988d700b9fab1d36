#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/error.h"
#include "io/flows/dictionary.h"
#include "io/flows/json_line.h"
#include "io/flows/layout.h"
#include "io/flows/record.h"

namespace weir::io {

/// How a file's lines hold cells.
struct Dialect {
  Columns columns;
  Index line = 0;  ///< the one that gave the columns: the header, or else the first whole flow
  bool json = false;
  char delimiter = ',';
  char quote_mark = '"';
  char comment_mark = '\n';  ///< with which no line starts, unless the format has comments
  bool spaced = false;       ///< whether three spaces are a delimiter too, as in IoT-23's labelled logs
};

/// Zeek's mark before the names of the columns.
inline constexpr std::string_view kFieldsMark = "#fields\t";

/// A header with other columns. Unlike a bad line, it puts all that follows in doubt.
class ColumnsChanged : public Error {
 public:
  using Error::Error;
};

enum class LineKind : std::uint8_t { kFlow, kEmpty, kComment, kHeader, kTotals };

/// Takes the lines of one dialect apart.
class RowReader {
 public:
  explicit RowReader(const Dialect& dialect);

  /// Throws if the line is of no kind, giving the cause alone.
  LineKind read(std::string_view line);

  /// Of the last flow, by column.
  const Record& cells() const { return record_; }

 private:
  LineKind read_json(std::string_view line);
  LineKind read_words(bool marked_as_header) const;
  bool is_totals() const;

  const Dialect& dialect_;
  bool may_start_with_digit_;  ///< the header
  Record record_;
  std::string respaced_;

  std::optional<JsonLine> json_;
  Dictionary json_names_;
  std::vector<Index> json_columns_;  ///< by name's code
  std::vector<std::string> json_cells_;
};

/// The cells of a file's first flows, by row and column.
using Sample = std::vector<std::vector<std::string>>;

/// Leaves out the lines that are faulty: parsing names them.
Sample sample_of(std::string_view text, const Dialect& dialect, Index most_rows);

}  // namespace weir::io
