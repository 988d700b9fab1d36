// Lanes stand on the heads of one node, and walk its edges: once for the largest logit, once for the
// exponentials and their sum, and once to divide. A lane reads back only what it wrote itself.

#include "kernels/gat/gat.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

template <class Body>
WEIR_INLINE void each_edge(const Segments& incoming, Index node, const Body& body) {
  for (Index place = incoming.offsets[node]; place < incoming.offsets[node + 1]; ++place) {
    body(incoming.edge(place), incoming.member(place));
  }
}

WEIR_INLINE Floats pair_score(const GatSoftmax& k, Index target, Index source, Lanes at) {
  return at(k.target_scores.row(target)) + at(k.source_scores.row(source));
}

WEIR_INLINE Floats leak(const GatSoftmax& k, Floats pair) {
  return select(pair > 0.0F, 1.0F, k.negative_slope);
}

WEIR_INLINE void compute(const GatSoftmax& k, Index node, Lanes at) {
  const auto logit = [&](Index edge, Index source) {
    const Floats pair = pair_score(k, node, source, at);
    return pair * leak(k, pair) + (k.bias ? k.bias[edge] : 0.0F);
  };
  Floats top = -INFINITY;
  each_edge(k.incoming, node, [&](Index edge, Index source) { top = max(top, logit(edge, source)); });
  Floats total = 0.0F;
  each_edge(k.incoming, node, [&](Index edge, Index source) {
    const Floats weight = exp(logit(edge, source) - top);
    at.store(k.weights.row(edge), weight);
    total += weight;
  });
  const Floats share = 1.0F / total;
  each_edge(k.incoming, node,
            [&](Index edge, Index) { at.store(k.weights.row(edge), at(k.weights.row(edge)) * share); });
}

WEIR_INLINE void compute(const GatSoftmaxBackward& k, Index node, Lanes at) {
  const GatSoftmax& f = k.forward;
  Floats mean = 0.0F;
  each_edge(f.incoming, node,
            [&](Index edge, Index) { mean += at(f.weights.row(edge)) * at(k.grad_weights.row(edge)); });
  Floats grad_target = 0.0F;
  each_edge(f.incoming, node, [&](Index edge, Index source) {
    const Floats grad_logit = at(f.weights.row(edge)) * (at(k.grad_weights.row(edge)) - mean);
    const Floats grad_pair = grad_logit * leak(f, pair_score(f, node, source, at));
    at.store(k.grad_logits.row(edge), grad_logit);
    at.store(k.grad_pairs.row(edge), grad_pair);
    grad_target += grad_pair;
  });
  if (k.grad_target_scores) add(at, k.grad_target_scores.row(node), grad_target);
}

WEIR_END_KERNELS

WEIR_KERNEL(GatSoftmax)
WEIR_KERNEL(GatSoftmaxBackward)
