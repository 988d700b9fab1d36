#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/base.h"
#include "models/features/encoding.h"
#include "models/features/sample.h"

namespace weir {

/// The flows of a batch, grouped by one of their endpoints.
struct FlowGrouping {
  std::vector<Index> keys;     ///< [B * W] each flow's node, kNone for padding
  std::vector<Index> offsets;  ///< [B * N + 1] into `members`
  std::vector<Index> members;  ///< [B * W] flows by node, ascending within one; the unused tail is 0
};

/// The symmetric, normalised adjacency of all windows, with self-loops, as one CSR matrix.
/// Padding nodes have no edges, and unused tails are 0.
///
/// The flows from u to v weigh `w(u, v) = 1 + mean(bytes + duration) / 10 + log(distinct protocols)`, on the
/// table's `log1p` values. `A(u, v) = w(u, v) + w(v, u)` and `A(u, u) = 1 + w(u, u)`, where a pair without
/// flows has w = 0. The weights are `A(u, v) / sqrt(sum(A(u, :)) * sum(A(v, :)))`.
struct WindowAdjacency {
  std::vector<Index> offsets;     ///< [B * N + 1]
  std::vector<Index> neighbours;  ///< [B * 4W] nodes, ascending within a row
  std::vector<float> weights;     ///< [B * 4W]
  std::vector<Index> mirrors;     ///< [B * 4W] where the reverse edge is
};

/// The graphs of B windows of W flows. Each window has N = 2W node slots: its i-th endpoint by first
/// appearance, sources before destinations, is node `window * N + i`.
class WindowGraph {
 public:
  WindowGraph(Index windows, Index window);

  /// Overwrites every array, and allocates nothing.
  void fill(const EncodedFlows& flows, std::span<const Sample> samples);

  std::vector<Index> node_counts;  ///< [B]
  FlowGrouping sources;
  FlowGrouping destinations;
  std::vector<float> degrees;  ///< [B * N, 2] `log1p` of the flows that leave and that arrive
  WindowAdjacency adjacency;

 private:
  struct Host {
    std::int32_t endpoint = 0;
    Index node = kNone;
  };
  struct Edge {
    Index pair = 0;  ///< from * nodes + to
    std::int32_t protocol = 0;
    float weight = 0;
  };

  void number_nodes(const EncodedFlows& flows, std::span<const Sample> samples, Index window);
  void list_edges(const EncodedFlows& flows, std::span<const Sample> samples, Index window);
  void append_rows(Index window);
  void normalise();

  Index window_;
  std::vector<Host> hosts_;     ///< one window's endpoints, as an open hash table
  std::vector<Edge> directed_;  ///< one window's flows
  std::vector<Edge> edges_;     ///< one window's terms of A
  std::vector<Index> cursors_;  ///< [B * N]
  std::vector<float> scales_;   ///< [B * N]
};

}  // namespace weir
