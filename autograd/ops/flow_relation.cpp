#include "autograd/ops/flow_relation.h"

#include "autograd/ops/elementwise.h"
#include "autograd/tape.h"
#include "kernels/flow_relation/flow_relation.h"
#include "kernels/segment/segment.h"

namespace weir {
namespace {

using kernels::Write;

/// `summaries` has a row for each of the stacked groups.
kernels::Sides view(const StackedSides& sides, const Tensor& summaries, const BySide<Tensor>& tables = {}) {
  Index first = 0;
  const auto next = [&](int i) {
    const Index count = sides.groups[i].rows.count();
    first += count;
    return kernels::Side{sides.groups[i].keys.span<Index>(),
                         summaries.matrix().row_range(first - count, count), tables[i].matrix()};
  };
  return {next(0), next(1), next(2)};
}

/// Room for a summary of each group, `per_column` times as wide as x.
Tensor new_summaries(const Tensor& x, const StackedSides& sides, Index per_column = 1) {
  for (const Groups& groups : sides.groups)
    require(x.rows() == groups.keys.count(), "expected ", groups.keys.count(), " flows, not ", x.shape());
  return Tensor::empty(stream_of(x, sides.sizes), {sides.all.count(), per_column * x.columns()});
}

Tensor group_sums(const Tensor& x, const StackedSides& sides, const Tensor& weights) {
  Tensor sums = new_summaries(x, sides);
  kernels::Segments segments = sides.all.view();
  segments.edges = segments.members;  // a weight belongs to a flow
  run(stream_of(x, weights), kernels::SegmentSum{{weights.matrix()}, x.matrix(), segments, sums.matrix()});
  return sums;
}

void neighbour_sum(const Tensor& x, const StackedSides& sides, const Tensor& sending, const Tensor& receiving,
                   const Backward::Destination& to, const BySide<Tensor>& tables = {}) {
  const Tensor sums = group_sums(x, sides, sending);
  run(x.stream(), kernels::NeighbourSum{x.matrix(), view(sides, sums, tables), sending.span(),
                                        receiving.span(), to.gradient.matrix(), to.write});
}

Tensor group_top_two(const Tensor& x, const StackedSides& sides) {
  const Index width = x.columns();
  Tensor top_two = new_summaries(x, sides, 2);
  const Tensor ties = new_summaries(x, sides);
  const Matrix<float> largest = top_two.matrix().column_range(0, width);
  const kernels::Segments segments = sides.all.view();
  run(x.stream(), kernels::SegmentMax{{}, x.matrix(), segments, largest});
  run(x.stream(),
      kernels::SegmentMax{{largest}, x.matrix(), segments, top_two.matrix().column_range(width, width)});
  run(x.stream(), kernels::SegmentMatches{{largest}, x.matrix(), segments, ties.matrix()});
  run(x.stream(), kernels::FinishTopTwo{ties.matrix(), top_two.matrix()});
  return top_two;
}

void neighbour_matches(const Tensor& own, const Tensor& rows, const Tensor& values, const StackedSides& sides,
                       const Tensor& top_two, const Backward::Destination& to) {
  const Index width = rows.columns();
  const Tensor matches = new_summaries(rows, sides, 2);
  for (const Index first : {Index{0}, width}) {
    run(rows.stream(), kernels::SegmentMatches{{top_two.matrix().column_range(first, width), values.matrix()},
                                               rows.matrix(),
                                               sides.all.view(),
                                               matches.matrix().column_range(first, width)});
  }
  run(rows.stream(),
      kernels::NeighbourMatches{own.matrix(), rows.matrix(), values.matrix(), view(sides, top_two),
                                view(sides, matches), to.gradient.matrix(), to.write});
}

Tensor neighbour_max(const Tensor& x, const FlowRelation& relation) {
  const Tensor sent = [&] {
    const NoGrad pause;
    return relation.senders ? x + log(relation.senders) : x;  // a silent flow sends minus infinity
  }();
  const Tensor top_two = group_top_two(sent, relation.sides);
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

StackedSides::StackedSides(BySide<Groups> sides) : groups(std::move(sides)) {
  const Stream stream = stream_of(groups[0].keys, groups[1].keys, groups[2].keys);
  Index count = 0;
  Index places = 0;
  for (const Groups& side : groups) {
    count += side.rows.count();
    places += side.rows.members.count();
    all.longest = std::max(all.longest, side.rows.longest);
  }
  all.offsets = Tensor::empty(stream, {count + 1}, DType::kIndex);
  all.members = Tensor::empty(stream, {places}, DType::kIndex);
  sizes = Tensor::empty(stream, {count, 1});
  run(stream, kernels::StackSides{{groups[0].rows.view(), groups[1].rows.view(), groups[2].rows.view()},
                                  all.offsets.span<Index>(),
                                  all.members.span<Index>(),
                                  sizes.span()});
}

FlowRelation::FlowRelation(BySide<Groups> groups, Tensor sending)
    : FlowRelation(StackedSides(std::move(groups)), std::move(sending)) {}

FlowRelation::FlowRelation(StackedSides stacked, Tensor sending)
    : sides(std::move(stacked)),
      senders(std::move(sending)),
      inverse_degrees(sides.sizes.new_empty({sides.groups[0].keys.count(), 1})) {
  const Tensor counts = senders ? group_sums(senders, sides, {}) : sides.sizes;
  run(counts.stream(), kernels::InverseDegrees{view(sides, counts), senders.span(), inverse_degrees.span()});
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
  const StackedSides stacked(sides);
  Tensor out = x.new_empty({x.rows(), x.columns()});
  if (reduce == Reduce::kMax) {
    const Tensor top_two = group_top_two(x, stacked);
    run(x.stream(), kernels::NeighbourMax{x.matrix(), view(stacked, top_two, tables), out.matrix()});
  } else {
    neighbour_sum(x, stacked, {}, reduce == Reduce::kMean ? inverse_degrees : Tensor(), {out, Write::kAssign},
                  tables);
  }
  return out;
}

}  // namespace weir
