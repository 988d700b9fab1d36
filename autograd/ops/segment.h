#pragma once

#include "autograd/graph.h"

// In all of these the leading dimensions of x together number its rows, the result is [rows, width], and a
// reduction over nothing gives zeros. Equal maxima share the gradient, as in PyG.

namespace weir {

enum class Reduce { kSum, kMean, kMax };

/// For each node, a reduction of the rows of the nodes that have an edge to it.
Tensor aggregate(const Tensor& x, const Graph& graph, Reduce reduce);

/// The sum with a weight for each edge: A x. `weights` is [edges], or [edges, heads] where each head weighs
/// its own share of the columns.
Tensor aggregate(const Tensor& x, const Graph& graph, const Tensor& weights);

/// For each group, a reduction of its rows.
Tensor segment_reduce(const Tensor& x, const Groups& groups, Reduce reduce);

/// For each row of the groups, its group's row of x, or zeros if it has none.
Tensor gather(const Tensor& x, const Groups& groups);

/// The rows of x at these indices; an index that is no row, such as `kNone`, gives zeros.
Tensor gather(const Tensor& x, const Tensor& indices);

}  // namespace weir
