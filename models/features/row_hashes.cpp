#include "models/features/row_hashes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/threads.h"

namespace weir {
namespace {

/// Model files hold these hashes: a change here needs a new format version.
class RowHash {
 public:
  void add(std::int32_t word) {
    state_ = (state_ ^ static_cast<std::uint32_t>(word)) * 0x9fb21c651e98df25ULL;
    state_ ^= state_ >> 29U;
  }

  /// Both zeros are one value, and so are all missing ones.
  void add(float number) { add(std::isfinite(number) ? std::bit_cast<std::int32_t>(number + 0.0F) : -1); }

  std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 0x243f6a8885a308d3ULL;
};

std::uint64_t hash_positions(const EncodedFlows& flows, Index row) {
  RowHash hash;
  for (const float position : flows.row(row)) hash.add(position);
  return hash.value();
}

std::uint64_t hash_features(const io::FlowTable& table, Index row) {
  RowHash hash;
  for (const io::NumberColumn& column : table.numbers) hash.add(column.values[row]);
  for (const io::CategoryColumn& column : table.categories) hash.add(column.codes[row]);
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
  auto hashed = map_rows(rows, [&](Index row) { return std::pair(hash_features(table, row), row); });
  std::ranges::sort(hashed);
  std::vector<Index> distinct;
  for (std::size_t i = 0; i < hashed.size(); ++i) {
    if (i == 0 || hashed[i].first != hashed[i - 1].first) distinct.push_back(hashed[i].second);
  }
  std::ranges::sort(distinct);
  return distinct;
}

}  // namespace weir
