#pragma once

#include <vector>

#include "io/flows/dictionary.h"
#include "io/flows/parse_chunk.h"

namespace weir::io {

inline constexpr Index kMaxClasses = 1024;

/// Joins chunks, in order, into one table with one set of codes.
class TableBuilder {
 public:
  explicit TableBuilder(const Layout& layout);

  const Layout& layout() const { return layout_; }
  Index rows() const { return table_.rows; }
  Index labels() const { return labels_.size(); }

  /// Room for `expected` rows is made if `needed` do not fit. Growing by doubling would leave the heap full
  /// of dead copies, while room that is never touched costs no memory.
  void reserve(Index needed, Index expected);

  void append(const ParsedChunk& chunk);

  /// The table, with the labels turned into classes. Labels that are all empty count as none.
  FlowTable finish() &&;

 private:
  void name_classes();

  const Layout& layout_;
  FlowTable table_;
  std::vector<Dictionary> categories_;
  Dictionary endpoints_;
  Dictionary labels_;
};

}  // namespace weir::io
