#pragma once

#include <functional>

#include "autograd/ops/flow_relation.h"
#include "models/features/encoding.h"

namespace weir {

/// The relation among any number of flows, cut into parts that fit a device.
///
/// Flows are put in the order of their pairs, so nearly every pair lies within one part, and is summed there.
/// Only groups that span parts, which are mostly hosts, need a row in a table.
class PartedGraph {
 public:
  struct Part {
    Index number;
    std::span<const Index> places;  ///< of its flows among the graph's rows
  };

  /// The summaries of the groups that span parts, for one input.
  using Tables = BySide<Tensor>;

  /// The two halves of each layer, for one part's rows: what they send, and what they make of all they hear.
  struct Halves {
    std::function<Tensor(std::size_t layer, const Tensor& x)> message;
    std::function<Tensor(std::size_t layer, const Tensor& x, const Tensor& heard)> update;
  };

  struct Encoder {
    std::size_t layers;
    Reduce reduce;
    std::function<Tensor(std::span<const Index> places)> code;  ///< the first layer's input
    std::function<Halves(const Part&)> halves;
  };

  /// It may be called by several threads at once.
  using Receiver =
      std::function<void(std::span<const Index> places, const Tensor& code, const Tensor& output)>;

  PartedGraph(Stream stream, const EncodedFlows& flows, std::span<const Index> rows, Index part_size);

  /// Gives `receive` each part's output after all the layers. Each layer takes one pass, which computes the
  /// layers below it again, and the outputs take one more.
  void encode(const Encoder& encoder, const Receiver& receive) const;

  /// One pass over the parts. `input` gives a part's rows.
  Tables summarize(const std::function<Tensor(const Part&)>& input, Reduce reduce) const;

  /// What `aggregate` would give the part's rows on the whole graph.
  Tensor aggregate(const Part& part, const Tensor& x, const Tables& tables, Reduce reduce) const;

 private:
  struct Side {
    std::vector<std::int32_t> keys;  ///< [flows] in pair order, as `kernels::Side` reads them
    std::vector<Index> own_groups;   ///< [parts]: how many groups of several flows lie within each
    Index table_rows = 0;
  };

  Index parts() const { return ceil_div(std::ssize(order_), part_size_); }
  void add_side(Side& side, const std::vector<std::int32_t>& groups, std::vector<Index>& degrees,
                int sign) const;
  void visit_parts(Index first, Index count, const std::function<void(const Part&)>& visit) const;

  Stream stream_;
  Index part_size_;
  std::vector<Index> order_;  // places in the rows, by pair
  BySide<Side> sides_;
  std::vector<float> inverse_degrees_;  // in pair order
};

}  // namespace weir
