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
  // A score a . (W x) is (a W) . x, which is far less work than a product for each node and head.
  const Tensor scorers = matmul(attention_, weight_.value.view({options_.heads, head_width_, options_.in}));
  const auto scores = [&](Index side) {
    return linear(x, slice(scorers, 1, side, 1).view({options_.heads, options_.in}));
  };
  const Tensor weights = gat_softmax(scores(0), scores(1), graph, edge_bias);
  const Tensor heads = aggregate(linear(x, weight_), graph, weights);
  return (options_.average ? mean(heads.view({heads.rows(), options_.heads, head_width_}), 1) : heads) +
         bias_;
}

DiffPool::DiffPool(const Module& module, Index in, Index clusters)
    : weight_(module.parameter("weight", {clusters, in}, xavier_uniform(in, clusters))) {}

Pooled DiffPool::operator()(const Tensor& x, const GraphBatch& batch) const {
  const Tensor votes = linear(x, weight_);
  Pooled pooled = diff_pool(x, aggregate(votes, batch.graph, batch.weights).view(votes.shape()), batch);
  const Shape square = pooled.adjacency.shape();
  const Tensor scale = rsqrt(sum(pooled.adjacency, -1) + 1e-6F);
  pooled.adjacency = pooled.adjacency * scale.view(square.with(-1, 1)) * scale.view(square.with(-2, 1));
  return pooled;
}

}  // namespace weir
