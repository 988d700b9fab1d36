#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// The graphs of B windows of W flows. Each window has N = 2W node slots: its i-th endpoint by first
/// appearance, sources before destinations, is node `window * N + i`. Spare nodes have no flows and no edges,
/// and the unused tail of a list is left as it was.
///
/// The flows from u to v weigh `w(u, v) = 1 + mean(volume) / 10 + log(distinct protocols)`, or 0 if there are
/// none. `A(u, v) = w(u, v) + w(v, u)` and `A(u, u) = 1 + w(u, u)`. The adjacency holds
/// `A(u, v) / sqrt(sum(A(u, :)) * sum(A(v, :)))` for all windows, as one CSR matrix.
struct BuildWindowGraphs {
  /// The flows, grouped by one of their endpoints.
  struct Grouping {
    Span<Index> keys;     ///< [B * W] each flow's node, `kNone` for padding
    Span<Index> offsets;  ///< [B * N + 1] into `members`
    Span<Index> members;  ///< [B * W] flows by node, ascending within one
  };

  Span<const Index> lengths;  ///< [B]

  /// [B * W] each
  Span<const Index> sources, destinations, protocols;
  Span<const float> volumes;

  Span<Index> node_counts;  ///< [B]
  Grouping leaving, arriving;
  Matrix<float> degrees;  ///< [B * N, 2] `log1p` of the flows that leave and that arrive

  Span<Index> offsets;     ///< [B * N + 1]
  Span<Index> neighbours;  ///< [B * 4W] ascending within a row
  Span<Index> mirrors;     ///< [B * 4W] where the reverse edge is
  Span<float> weights;     ///< [B * 4W]

  WEIR_ANYWHERE Index window() const { return sources.size / lengths.size; }

  void check() const {
    const Index flows = sources.size;
    require(lengths.size > 0 && flows % lengths.size == 0 && node_counts.size == lengths.size, "cannot cut ",
            flows, " flows into the windows ", lengths, " and ", node_counts);
    // Edges are counted in floats, and a pair of a window's nodes is one 32-bit number.
    require(flows <= 1 << 22 && window() <= 1 << 14, "a batch of graphs holds at most ", 1 << 22,
            " flows, in windows of at most ", 1 << 14, ", not ", flows, " in windows of ", window());
    const auto expect = [&](Index size, auto... sizes) {
      require(((sizes == size) && ...), "an array of a batch of ", flows, " flows lacks the size ", size);
    };
    expect(flows, destinations.size, protocols.size, volumes.size, leaving.keys.size, leaving.members.size,
           arriving.keys.size, arriving.members.size);
    expect(2 * flows + 1, offsets.size, leaving.offsets.size, arriving.offsets.size);
    expect(4 * flows, degrees.size(), neighbours.size, mirrors.size, weights.size);
  }
};

}  // namespace weir::kernels
