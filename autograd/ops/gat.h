#pragma once

#include "autograd/graph.h"

namespace weir {

/// GAT's attention weights, [edges, heads]: over the edges j -> i that reach each node i, the softmax of
/// LeakyReLU(target_scores[i] + source_scores[j]) + bias. `aggregate` then applies them.
///
/// scores  [nodes, heads] each
/// bias    a number per edge, optional. On `Graph::complete` it is a dense [graphs, target, source] tensor.
Tensor gat_softmax(const Tensor& target_scores, const Tensor& source_scores, const Graph& graph,
                   const Tensor& bias = {}, float negative_slope = 0.2F);

}  // namespace weir
