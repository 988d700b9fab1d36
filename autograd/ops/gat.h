#pragma once

#include "autograd/graph.h"
#include "kernels/gat/gat.h"

namespace weir {

using kernels::GatOptions;

/// A GAT layer after its linear map: scores, softmax, aggregation and bias, as `kernels::Gat` sets them out.
/// It gives [nodes, out width], and keeps nothing for each edge.
///
/// values     [nodes, heads * head width]; its leading dimensions together number the nodes
/// attention  [heads, 2, head width]: for the target, then for the source
/// bias       [out width]
/// edge_bias  [edges], optional; on `Graph::complete`, a dense [graphs, target, source] tensor
Tensor gat(const Tensor& values, const Tensor& attention, const Tensor& bias, const Graph& graph,
           const Tensor& edge_bias = {}, const GatOptions& options = {});

}  // namespace weir
