#include "autograd/ops/flow_relation.h"

#include "autograd/ops/elementwise.h"
#include "autograd/tape.h"
#include "kernels/flow_relation/flow_relation.h"
#include "kernels/segment/segment.h"

namespace weir {
namespace {

using kernels::Write;

BySide<Tensor> for_each_side(const auto& make) { return {make(0), make(1), make(2)}; }

kernels::Sides view(const BySide<Groups>& sides, const BySide<Tensor>& summaries,
                    const BySide<Tensor>& tables = {}) {
  const auto side = [&](int i) {
    return kernels::Side{sides[i].keys.span<Index>(), summaries[i].matrix(), tables[i].matrix()};
  };
  return {side(0), side(1), side(2)};
}

Tensor group_sums(const Tensor& x, const Groups& groups, const Tensor& weights) {
  require(x.rows() == groups.keys.count(), "expected ", groups.keys.count(), " flows, not ", x.shape());
  Tensor sums = x.new_empty({groups.rows.count(), x.columns()});
  kernels::Segments segments = groups.rows.view();
  segments.edges = segments.members;  // a weight belongs to a flow
  run(stream_of(x, groups.keys, weights),
      kernels::SegmentSum{{weights.matrix()}, x.matrix(), segments, sums.matrix()});
  return sums;
}

void neighbour_sum(const Tensor& x, const BySide<Groups>& sides, const Tensor& sending,
                   const Tensor& receiving, const Backward::Destination& to,
                   const BySide<Tensor>& tables = {}) {
  const BySide<Tensor> sums = for_each_side([&](int i) { return group_sums(x, sides[i], sending); });
  run(x.stream(), kernels::NeighbourSum{x.matrix(), view(sides, sums, tables), sending.span(),
                                        receiving.span(), to.gradient.matrix(), to.write});
}

Tensor group_top_two(const Tensor& x, const Groups& groups) {
  require(x.rows() == groups.keys.count(), "expected ", groups.keys.count(), " flows, not ", x.shape());
  const Index width = x.columns();
  Tensor top_two = x.new_empty({groups.rows.count(), 2 * width});
  const Tensor ties = x.new_empty({groups.rows.count(), width});
  const Matrix<float> largest = top_two.matrix().column_range(0, width);
  const kernels::Segments segments = groups.rows.view();
  run(stream_of(x, groups.keys), kernels::SegmentMax{{}, x.matrix(), segments, largest});
  run(x.stream(),
      kernels::SegmentMax{{largest}, x.matrix(), segments, top_two.matrix().column_range(width, width)});
  run(x.stream(), kernels::SegmentMatches{{largest}, x.matrix(), segments, ties.matrix()});
  run(x.stream(), kernels::FinishTopTwo{ties.matrix(), top_two.matrix()});
  return top_two;
}

void neighbour_matches(const Tensor& own, const Tensor& rows, const Tensor& values,
                       const BySide<Groups>& sides, const BySide<Tensor>& top_two,
                       const Backward::Destination& to) {
  const Index width = rows.columns();
  const BySide<Tensor> matches = for_each_side([&](int i) {
    Tensor both = rows.new_empty(top_two[i].shape());
    for (const Index first : {Index{0}, width}) {
      run(rows.stream(),
          kernels::SegmentMatches{{top_two[i].matrix().column_range(first, width), values.matrix()},
                                  rows.matrix(),
                                  sides[i].rows.view(),
                                  both.matrix().column_range(first, width)});
    }
    return both;
  });
  run(rows.stream(),
      kernels::NeighbourMatches{own.matrix(), rows.matrix(), values.matrix(), view(sides, top_two),
                                view(sides, matches), to.gradient.matrix(), to.write});
}

Tensor neighbour_max(const Tensor& x, const FlowRelation& relation) {
  const Tensor sent = [&] {
    const NoGrad pause;
    return relation.senders ? x + log(relation.senders) : x;  // a silent flow sends minus infinity
  }();
  const BySide<Tensor> top_two = for_each_side([&](int i) { return group_top_two(sent, relation.sides[i]); });
  Tensor out = x.new_empty({x.rows(), x.columns()});
  run(x.stream(), kernels::NeighbourMax{sent.matrix(), view(relation.sides, top_two), out.matrix()});
  record({x}, {&out}, [sent, relation, top_two, out](Backward& pass) {
    const Tensor ties = out.new_empty(out.shape());
    neighbour_matches(out, sent, {}, relation.sides, top_two, {ties, Write::kAssign});
    neighbour_matches(sent, out, pass.output() / clamp_min(ties, 1), relation.sides, top_two,
                      pass.destination(0));
  });
  return out;
}

}  // namespace

FlowRelation::FlowRelation(BySide<Groups> groups, Tensor speakers)
    : sides(std::move(groups)), senders(std::move(speakers)) {
  const Tensor ones = Tensor::zeros(sides[0].keys.stream(), {sides[0].keys.count(), 1}) + 1.0F;
  const Tensor degrees = ones.new_empty(ones.shape());
  neighbour_sum(ones, sides, senders, {}, {degrees, Write::kAssign});
  inverse_degrees = ones / clamp_min(degrees, 1);
}

Tensor aggregate(const Tensor& x, const FlowRelation& relation, Reduce reduce) {
  if (reduce == Reduce::kMax) return neighbour_max(x, relation);
  const Tensor receiving = reduce == Reduce::kMean ? relation.inverse_degrees : Tensor();
  Tensor out = x.new_empty({x.rows(), x.columns()});
  neighbour_sum(x, relation.sides, relation.senders, receiving, {out, Write::kAssign});
  record({x}, {&out}, [relation, receiving](Backward& pass) {
    neighbour_sum(pass.output(), relation.sides, receiving, relation.senders, pass.destination(0));
  });
  return out;
}

Tensor aggregate_part(const Tensor& x, const BySide<Groups>& sides, const BySide<Tensor>& tables,
                      const Tensor& inverse_degrees, Reduce reduce) {
  Tensor out = x.new_empty({x.rows(), x.columns()});
  if (reduce == Reduce::kMax) {
    const BySide<Tensor> top_two = for_each_side([&](int i) { return group_top_two(x, sides[i]); });
    run(x.stream(), kernels::NeighbourMax{x.matrix(), view(sides, top_two, tables), out.matrix()});
  } else {
    neighbour_sum(x, sides, {}, reduce == Reduce::kMean ? inverse_degrees : Tensor(), {out, Write::kAssign},
                  tables);
  }
  return out;
}

}  // namespace weir
