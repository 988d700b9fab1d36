#include "autograd/ops/diffpool.h"

#include "autograd/ops/matmul.h"
#include "autograd/ops/normalize.h"
#include "autograd/ops/segment.h"
#include "kernels/diffpool/link_loss.h"
#include "kernels/diffpool/normalize.h"
#include "kernels/ladder.h"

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

Tensor normalized(const Tensor& adjacency) {
  Tensor out = adjacency.new_empty(adjacency.shape());
  const Tensor scales = adjacency.new_empty(adjacency.shape().without(-1));
  run(out.stream(), kernels::NormalizeAdjacency{adjacency.matrices(), scales.matrix(), out.matrices()});
  record({adjacency}, {&out}, [scales, out](Backward& pass) {
    const auto [grad, write] = pass.destination(0);
    run(pass.stream(), kernels::NormalizeAdjacencyBackward{scales.matrix(), out.matrices(),
                                                           pass.output().matrices(), grad.matrices(), write});
  });
  return out;
}

Pooled separate_ops(const Tensor& x, const Tensor& logits, const GraphBatch& batch,
                    const DiffPoolOptions& options) {
  kernels::PathLog::note("diffpool/separate_ops");
  const auto times_a = [&](const Tensor& rows) {
    return aggregate(rows, batch.graph, batch.weights).view(rows.shape());
  };
  const Tensor s = softmax(options.propagate ? times_a(logits) : logits, batch.node_counts);
  const auto pool = [&](const Tensor& rows) { return matmul(s, rows, {.transpose_a = true}); };
  const Tensor adjacency = pool(times_a(s));
  const Tensor loss = link_loss(batch, adjacency, pool(s));
  return {pool(x), options.normalize ? normalized(adjacency) : adjacency, loss};
}

/// How many of the parts that the graph knows of make up each run of `nodes` nodes. It is 0 if an edge might
/// leave a run, which the fused kernel has no room for.
Index parts_in(Index nodes, const Graph& graph) {
  return graph.parts.nodes > 0 && nodes % graph.parts.nodes == 0 ? nodes / graph.parts.nodes : 0;
}

}  // namespace

Pooled diff_pool(const Tensor& x, const Tensor& logits, const GraphBatch& batch,
                 const DiffPoolOptions& options) {
  require(x.rank() == 3 && logits.rank() == 3, "DiffPool takes x of [graphs, nodes, width] and logits of ",
          "[graphs, nodes, clusters], not ", x.shape(), " and ", logits.shape());
  const Stream stream = stream_of(x, logits, batch.weights, batch.node_counts, batch.graph.incoming.offsets);
  const Index parts = parts_in(x.size(1), batch.graph);
  kernels::DiffPool forward{.x = x.matrices(),
                            .logits = logits.matrices(),
                            .graph = {batch.graph.incoming.view(),
                                      batch.graph.outgoing.view(),
                                      {x.size(1), parts * batch.graph.parts.edges}},
                            .weights = batch.weights.span(),
                            .node_counts = batch.node_counts.span<Index>(),
                            .options = options};
  bool fits = false;
  run(stream, kernels::DiffPoolFits{forward, &fits});
  if (!fits || parts == 0) return separate_ops(x, logits, batch, options);

  const Index clusters = logits.size(2);
  Pooled out{x.new_empty(x.shape().with(1, clusters)), x.new_empty(logits.shape().with(1, clusters)),
             x.new_empty({x.size(0)})};
  forward.pooled_x = out.x.matrices();
  forward.adjacency = out.adjacency.matrices();
  forward.link_loss = out.link_loss.span();
  run(stream, forward);
  record({x, logits, batch.weights}, {&out.x, &out.adjacency, &out.link_loss},
         [forward, x, logits, batch, loss = out.link_loss](Backward& pass) {
           const auto [grad_x, write_x] = pass.wants(0) ? pass.destination(0) : Backward::Destination{};
           const auto [grad_logits, write_logits] =
               pass.wants(1) ? pass.destination(1) : Backward::Destination{};
           run(pass.stream(),
               kernels::DiffPoolBackward{forward, pass.output(0).matrices(), pass.output(1).matrices(),
                                         pass.output(2).span(), grad_x.matrices(), write_x,
                                         grad_logits.matrices(), write_logits, pass.input(2).span()});
         });
  return out;
}

}  // namespace weir
