#pragma once

#include <span>
#include <vector>

#include "autograd/graph.h"

namespace weir::bench {

/// Seeded edges on the host, sorted by target and then by source. None stands twice.
struct Edges {
  std::vector<Index> sources;
  std::vector<Index> targets;
  std::vector<Index> offsets;  ///< [nodes + 1]: where the edges that reach each node begin
  Index graphs = 1;            ///< separate ones, with room for the same number of nodes
  Index real = 0;              ///< the nodes of each that are not padding

  Index count() const { return std::ssize(sources); }
  Index nodes() const { return std::ssize(offsets) - 1; }
  Index real_nodes() const { return graphs * real; }
  std::span<const Index> reaching(Index node) const {
    return std::span(sources).subspan(offsets[node], offsets[node + 1] - offsets[node]);
  }

  Graph graph(Stream stream) const;

  /// Random gradients for rows of nodes, with zeros for padding.
  Tensor upstream(Index width) const;

  /// HGAT-LSTM's graphs: each window's flows join about two thirds as many hosts, both ways, and each host
  /// has a loop. There is room for two nodes for each flow.
  static Edges windows(Index graphs, Index window);

  /// From each flow of those windows to its source.
  static Edges flows_by_source(Index graphs, Index window);

  static Edges complete(Index graphs, Index nodes);

  /// About `count` edges, whose ends are any node alike, or follow a power law of exponent 2.5. Node 0 is
  /// then the busiest: it has a hundredth of the edges among a million nodes.
  static Edges random(Index nodes, Index count, bool power_law);

  /// From each row to one of the segments.
  static Edges rows_by_key(Index rows, Index segments);
};

/// A file's tensors hold floats, which count exactly up to 2^24.
Tensor as_floats(std::span<const Index> indices);

}  // namespace weir::bench
