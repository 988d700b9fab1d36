#include "autograd/ops/gat.h"

#include "autograd/tape.h"
#include "kernels/gat/gat.h"
#include "kernels/reduce/reduce.h"
#include "kernels/segment/segment.h"

namespace weir {

Tensor gat_softmax(const Tensor& target_scores, const Tensor& source_scores, const Graph& graph,
                   const Tensor& bias, float negative_slope) {
  require(source_scores.rows() == graph.outgoing.count(), "the scores ", source_scores.shape(),
          " do not fit a graph of ", graph.outgoing.count(), " nodes");
  Tensor weights = target_scores.new_zeros({graph.edges(), target_scores.columns()});
  const kernels::GatSoftmax forward{.target_scores = target_scores.matrix(),
                                    .source_scores = source_scores.matrix(),
                                    .bias = bias.span(),
                                    .incoming = graph.incoming.view(),
                                    .negative_slope = negative_slope,
                                    .weights = weights.matrix()};
  run(stream_of(target_scores, source_scores, bias, graph.incoming.offsets), forward);
  record(
      {target_scores, source_scores, bias}, {&weights},
      [forward, target_scores, source_scores, graph, weights](Backward& pass) {
        const Tensor grad_logits =
            pass.wants(2) ? weights.new_zeros(weights.shape()) : weights.new_empty(weights.shape());
        const Tensor grad_pairs = weights.new_empty(weights.shape());
        run(pass.stream(), kernels::GatSoftmaxBackward{forward, pass.output().matrix(), grad_logits.matrix(),
                                                       grad_pairs.matrix(), pass.input(0).matrix()});
        if (pass.wants(1)) {
          kernels::Segments leaving = graph.outgoing.view();  // with the edges themselves as members
          leaving.members = leaving.edges;
          const auto [grad, write] = pass.destination(1);
          run(pass.stream(),
              kernels::SegmentSum{{}, grad_pairs.matrix(), leaving, grad.matrix(), false, write});
        }
        if (pass.wants(2)) {
          const auto [grad, write] = pass.destination(2);
          const Tensor heads = grad_logits.view({weights.rows(), weights.columns(), 1});
          run(pass.stream(), kernels::Sum{heads.matrices(), grad.view({grad.count(), 1}).matrix(), 1, write});
        }
      });
  return weights;
}

}  // namespace weir
