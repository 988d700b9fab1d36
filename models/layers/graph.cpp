#include "models/layers/graph.h"

namespace weir {

GatConv::GatConv(const Module& module, const Options& options)
    : options_(options),
      head_width_(options.average ? options.out : ceil_div(options.out, options.heads)),
      weight_(module.parameter("weight", {options.heads * head_width_, options.in},
                               xavier_uniform(options.in, options.heads * head_width_))),
      attention_(module.parameter("attention", {options.heads, 2, head_width_},
                                  xavier_uniform(options.heads, head_width_))),
      bias_(module.parameter("bias", {options.average ? head_width_ : options.heads * head_width_},
                             constant(0))) {}

Tensor GatConv::operator()(const Tensor& x, const Graph& graph, const Tensor& edge_bias) const {
  return gat(linear(x, weight_), attention_, bias_, graph, edge_bias,
             {.average = options_.average,
              .elu = options_.elu,
              .bias_from_adjacency = options_.bias_from_adjacency});
}

DiffPool::DiffPool(const Module& module, Index in, Index clusters)
    : weight_(module.parameter("weight", {clusters, in}, xavier_uniform(in, clusters))) {}

Pooled DiffPool::operator()(const Tensor& x, const GraphBatch& batch) const {
  return diff_pool(x, linear(x, weight_), batch, {.propagate = true, .normalize = true});
}

}  // namespace weir
