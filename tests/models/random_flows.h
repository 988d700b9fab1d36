#pragma once

#include <numeric>

#include "engine/random.h"
#include "models/features/encoding.h"

namespace weir {

using Rows = std::vector<Index>;

inline Rows range(Index begin, Index end) {
  Rows rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

/// Random flows with two numbers and a category, in runs of benign, dos and probe of these lengths.
inline io::FlowTable random_table(const Rows& class_sizes, Index hosts = 6) {
  io::FlowTable table{.numbers = {{.name = "size"}, {.name = "rate"}},
                      .categories = {{.name = "service", .values = {"dns", "ftp", "web"}}},
                      .labels = {.values = {"benign", "dos", "probe"}}};
  for (std::int32_t label = 0; label < std::ssize(class_sizes); ++label) {
    for (Index i = 0; i < class_sizes[label]; ++i) {
      const RandomKey key = RandomKey(1).fork(table.rows++);
      table.numbers[0].values.push_back(9 * key.uniform(0));
      table.numbers[1].values.push_back(key.uniform(1) - 0.5F);
      table.categories[0].codes.push_back(key.below(3, 2));
      table.sources.push_back(key.below(hosts, 3));
      table.destinations.push_back(key.below(hosts, 4));
      table.bytes.push_back(12 * key.uniform(5));
      table.durations.push_back(3 * key.uniform(6));
      table.protocols.push_back(key.below(3, 7));
      table.labels.codes.push_back(label);
    }
  }
  return table;
}

inline EncodedFlows encode_all(const io::FlowTable& table) {
  return Encoding::fit(table, range(0, table.rows)).encode(table, {});
}

}  // namespace weir
