#include "autograd/ops/diffpool.h"

#include "autograd/ops/matmul.h"
#include "autograd/ops/normalize.h"
#include "autograd/ops/segment.h"
#include "kernels/diffpool/diffpool.h"

namespace weir {
namespace {

Tensor link_loss(const GraphBatch& batch, const Tensor& pooled, const Tensor& gram) {
  Tensor losses = pooled.new_empty({pooled.size(0)});
  const kernels::LinkLoss forward{batch.graph.incoming.view(), batch.weights.span(), pooled.matrices(),
                                  gram.matrices(), losses.span()};
  run(losses.stream(), forward);
  record({batch.weights, pooled, gram}, {&losses}, [forward, batch, gram, losses](Backward& pass) {
    run(pass.stream(), kernels::LinkLossBackward{forward, pass.output().span(), pass.input(0).span(),
                                                 pass.input(1).matrices(), pass.input(2).matrices()});
  });
  return losses;
}

}  // namespace

Pooled diff_pool(const Tensor& x, const Tensor& logits, const GraphBatch& batch) {
  require(logits.rank() == 3, "DiffPool takes logits of [graphs, nodes, clusters], not ", logits.shape());
  const Tensor s = softmax(logits, batch.node_counts);
  const auto pool = [&](const Tensor& rows) { return matmul(s, rows, {.transpose_a = true}); };
  const Tensor adjacency = pool(aggregate(s, batch.graph, batch.weights).view(s.shape()));
  return {pool(x), adjacency, link_loss(batch, adjacency, pool(s))};
}

}  // namespace weir
