#include "io/row_hash.h"

#include "engine/threads.h"

namespace weir::io {

std::vector<Index> first_equal_rows(const FlowTable& table, std::span<const Index> rows) {
  std::vector<RowHash> hashes(rows.size());
  parallel_for(std::ssize(rows), 1024, [&](Index begin, Index end) {
    const auto add = [&](const auto& column) {
      for (Index i = begin; i < end; ++i) hashes[i].add(column[rows[i]]);
    };
    for (const NumberColumn& column : table.numbers) add(column.values);
    for (const CategoryColumn& column : table.categories) add(column.codes);
  });

  std::vector<Index> places(std::bit_ceil(rows.size() + rows.size() / 2 + 1), kNone);  // open addressing
  const std::size_t mask = places.size() - 1;
  std::vector<Index> firsts(rows.size());
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const std::uint64_t hash = hashes[i].value();
    std::size_t slot = hash & mask;
    while (places[slot] != kNone && hashes[places[slot]].value() != hash) slot = (slot + 1) & mask;
    if (places[slot] == kNone) places[slot] = i;
    firsts[i] = rows[places[slot]];
  }
  return firsts;
}

}  // namespace weir::io
