#include "models/features/row_hashes.h"

#include <algorithm>

#include "engine/threads.h"
#include "io/row_hash.h"

namespace weir {
namespace {

std::uint64_t hash_positions(const EncodedFlows& flows, Index row) {
  io::RowHash hash;
  for (const float position : flows.row(row)) hash.add(position);
  return hash.value();
}

template <class Function>
auto map_rows(std::span<const Index> rows, const Function& function) {
  std::vector<decltype(function(Index{}))> results(rows.size());
  parallel_for(std::ssize(rows), 1024, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) results[i] = function(rows[i]);
  });
  return results;
}

}  // namespace

std::vector<std::uint64_t> row_hashes(const EncodedFlows& flows, std::span<const Index> rows) {
  auto hashes = map_rows(rows, [&](Index row) { return hash_positions(flows, row); });
  std::ranges::sort(hashes);
  return {hashes.begin(), std::ranges::unique(hashes).begin()};
}

std::vector<std::uint8_t> mark_unseen(const EncodedFlows& flows, std::span<const Index> rows,
                                      std::span<const std::uint64_t> known) {
  return map_rows(rows, [&](Index row) -> std::uint8_t {
    return !std::ranges::binary_search(known, hash_positions(flows, row));
  });
}

std::vector<Index> distinct_rows(const io::FlowTable& table, std::span<const Index> rows) {
  const std::vector<Index> firsts = io::first_equal_rows(table, rows);
  std::vector<Index> distinct;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (firsts[i] == rows[i]) distinct.push_back(rows[i]);
  }
  return distinct;
}

}  // namespace weir
