#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "io/flow_table.h"
#include "io/flows/schema.h"

namespace weir::io {

/// What is told to the user about a file's lines.
struct Tallies {
  Tally empty_rows;
  Tally repeated_headers;
  Tally totals;
  Tally other_events;
  Tally repairs;
  Tally second_labels;
  Tally unlabelled;

  void add(const Tallies& later);
  Index skipped() const {
    return empty_rows.count + repeated_headers.count + totals.count + other_events.count;
  }
  std::vector<std::string> notes(std::string_view path) const;
};

/// The flows of one chunk. Codes are the chunk's own, and two of them may stand for the same value.
struct ParsedChunk {
  FlowTable flows;                             ///< with its endpoints' names, and NaN for a missing time
  std::vector<std::int16_t> month_first_days;  ///< beside `flows.times`, as in `Moment`
  TimeEvidence time_evidence;
  Tallies tallies;
  std::vector<Index> bad_rows;  ///< for each bad line that was passed over, the flows before it
  std::string fault;            ///< why nothing after these flows can be read, if that is so
};

/// What is left of a chunk.
struct Lines {
  Lines() = default;
  explicit Lines(const TextChunk& chunk) : text(chunk.text), first(chunk.first_line), most(chunk.lines) {}

  std::string_view text;
  Index first = 1;
  Index most = 0;
};

struct ParseLimits {
  Index most_rows = std::numeric_limits<Index>::max();
  std::function<void(std::string_view)> bad_line;  ///< without it, a bad line is the chunk's fault
};

/// The layout's columns, with no rows.
FlowTable empty_table(const Layout& layout);

/// Takes flows off the front of `lines`.
ParsedChunk parse_chunk(Lines& lines, const Schema& schema, const ParseLimits& limits = {});

}  // namespace weir::io
