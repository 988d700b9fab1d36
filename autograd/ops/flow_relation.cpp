#include "autograd/ops/flow_relation.h"

#include "autograd/ops/elementwise.h"
#include "autograd/ops/segment.h"

namespace weir {
namespace {

/// Flows that share both endpoints are in both of the first sums, and so is the flow itself.
Tensor neighbour_sum(const Tensor& x, const FlowRelation& relation) {
  const auto shared = [&](const Groups& groups) {
    return gather(segment_reduce(x, groups, Reduce::kSum), groups);
  };
  return shared(relation.sources) + (shared(relation.destinations) - shared(relation.pairs)) - x;
}

}  // namespace

Tensor neighbour_mean(const Tensor& x, const FlowRelation& relation) {
  const Tensor degrees = neighbour_sum(x.new_zeros({x.rows(), 1}) + 1.0F, relation);
  return neighbour_sum(x, relation) / clamp_min(degrees, 1);
}

}  // namespace weir
