#pragma once

#include <functional>

#include "autograd/ops/flow_relation.h"
#include "models/features/flow_keys.h"

namespace weir {

/// The relation among any number of flows, cut into parts that fit a device.
///
/// Flows are put in the order of their pairs, so nearly every pair lies within one part, and is summed there.
/// Only groups that span parts, which are mostly hosts, need a row in a table.
class PartedGraph {
 public:
  struct Part {
    std::span<const Index> places;  ///< of its flows among the graph's rows
    std::vector<Sample> samples;
    BySide<Groups> groups;
    BySide<std::vector<Index>> table_rows;  ///< for each group, or `kNone` if it lies within this part
    Tensor inverse_degrees;                 ///< in the whole graph
  };

  /// The summaries of the groups that span parts, for one input.
  using Tables = BySide<Tensor>;

  PartedGraph(Stream stream, const EncodedFlows& flows, std::span<const Index> rows, Index part_size);

  void for_each_part(const std::function<void(const Part&)>& visit);

  /// One pass over the parts. `input` gives a part's rows.
  Tables summarize(const std::function<Tensor(const Part&)>& input, Reduce reduce);

  /// What `aggregate` would give these flows on the whole graph.
  Tensor aggregate(const Part& part, const Tensor& x, const Tables& tables, Reduce reduce) const;

 private:
  /// A source, a destination or a pair.
  struct Group {
    Index size = 0;
    Index first_part = 0;
    Index table_row = kNone;
  };

  Part part_at(Index first);
  BySide<Group*> groups_of(Index position);

  Stream stream_;
  const EncodedFlows& flows_;
  std::span<const Index> rows_;
  Index part_size_;
  std::vector<Index> order_;  // places in `rows_`, by pair
  std::vector<Index> pairs_;  // the number of each one's pair
  BySide<std::vector<Group>> groups_;
  BySide<Index> table_sizes_{};
  FlowKeys keys_;
};

}  // namespace weir
