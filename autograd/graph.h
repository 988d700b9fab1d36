#pragma once

#include <span>

#include "engine/tensor.h"
#include "kernels/small_graphs/graph.h"

// The index structures that graph ops take. They hold no values, and get no gradient.

namespace weir {

/// The owning form of `kernels::Segments`.
struct Segments {
  Tensor offsets;
  Tensor members;
  Tensor edges;  ///< optional
  Index longest = 0;

  Index count() const { return offsets.count() - 1; }
  kernels::Segments view() const {
    return {offsets.span<Index>(), members.span<Index>(), edges.span<Index>(), members.count(), longest};
  }
};

/// Rows sorted into groups. Each row is in one group at most.
struct Groups {
  Tensor keys;  ///< [rows]: each row's group, or `kNone`
  Segments rows;

  /// Sorts on the device. A key outside [0, count) is in no group.
  static Groups by_key(const Tensor& keys, Index count);

  /// Runs of consecutive rows: group g is the rows `offsets[g]` to `offsets[g + 1]`.
  static Groups from_offsets(Stream stream, std::span<const Index> offsets);
};

/// A directed graph, seen from both ends: the backward of an aggregation is the same kernel on the reversed
/// graph.
struct Graph {
  Segments incoming;  ///< for each node, the sources of the edges that reach it
  Segments outgoing;
  kernels::GraphParts parts;  ///< optional; a batch of small graphs gets faster kernels

  Index nodes() const { return incoming.count(); }
  Index edges() const { return incoming.members.count(); }
  kernels::GraphView view() const { return {incoming.view(), outgoing.view(), parts}; }

  /// Edge e runs from `sources[e]` to `targets[e]`. With `self_loops`, each node without a loop gains one,
  /// and the new edges come last. It finds the graph's parts.
  static Graph from_edges(Stream stream, Index nodes, std::span<const Index> sources,
                          std::span<const Index> targets, bool self_loops = false);

  /// `count` separate graphs of `size` nodes, each with every edge. Edge values are then a dense
  /// [count, target, source] tensor.
  static Graph complete(Stream stream, Index count, Index size);
};

}  // namespace weir
