#include "autograd/ops/segment.h"

#include "autograd/ops/elementwise.h"
#include "autograd/tape.h"
#include "kernels/segment/segment.h"

namespace weir {
namespace {

void check_rows(const Tensor& x, Index rows) {
  require(x.rows() == rows, "expected ", rows, " rows, not ", x.shape());
}

Tensor reduce_segments(const Tensor& x, const Segments& segments, Reduce reduce) {
  Tensor out = x.new_empty({segments.count(), x.columns()});
  const Stream stream = stream_of(x, segments.offsets);
  if (reduce == Reduce::kMax) {
    run(stream, kernels::SegmentMax{{}, x.matrix(), segments.view(), out.matrix()});
  } else {
    run(stream, kernels::SegmentSum{{}, x.matrix(), segments.view(), out.matrix(), reduce == Reduce::kMean});
  }
  return out;
}

/// What each member gets of its segment's gradient: all of it, or its part of a mean.
Tensor member_share(const Tensor& grad, const Segments& segments, Reduce reduce) {
  if (reduce == Reduce::kSum) return grad;
  Tensor share = grad.new_empty(grad.shape());
  run(grad.stream(), kernels::DivideByLength{grad.matrix(), segments.view(), share.matrix()});
  return share;
}

/// What each member that equals its segment's maximum gets of the gradient.
Tensor winner_share(const Tensor& grad, const Tensor& x, const Tensor& maxima, const Segments& segments) {
  const Tensor ties = grad.new_empty(grad.shape());
  run(grad.stream(), kernels::SegmentMatches{{maxima.matrix()}, x.matrix(), segments.view(), ties.matrix()});
  return grad / clamp_min(ties, 1);
}

}  // namespace

Tensor aggregate(const Tensor& x, const Graph& graph, Reduce reduce) {
  check_rows(x, graph.outgoing.count());
  Tensor out = reduce_segments(x, graph.incoming, reduce);
  if (reduce == Reduce::kMax) {
    record({x}, {&out}, [x, graph, out](Backward& pass) {
      const Tensor share = winner_share(pass.output(), x, out, graph.incoming);
      const auto [grad_x, write] = pass.destination(0);
      run(pass.stream(), kernels::SegmentMatches{{x.matrix(), share.matrix()},
                                                 out.matrix(),
                                                 graph.outgoing.view(),
                                                 grad_x.matrix(),
                                                 false,
                                                 write});
    });
  } else {
    record({x}, {&out}, [graph, reduce](Backward& pass) {
      const Tensor share = member_share(pass.output(), graph.incoming, reduce);
      const auto [grad_x, write] = pass.destination(0);
      run(pass.stream(),
          kernels::SegmentSum{{}, share.matrix(), graph.outgoing.view(), grad_x.matrix(), false, write});
    });
  }
  return out;
}

Tensor aggregate(const Tensor& x, const Graph& graph, const Tensor& weights) {
  check_rows(x, graph.outgoing.count());
  const Tensor by_head = weights.rank() == 1 ? weights.view({weights.count(), 1}) : weights;
  check_rows(by_head, graph.edges());
  Tensor out = x.new_empty({graph.nodes(), x.columns()});
  run(stream_of(x, weights, graph.incoming.offsets),
      kernels::SegmentSum{{by_head.matrix()}, x.matrix(), graph.incoming.view(), out.matrix()});
  record({x, by_head}, {&out}, [x, graph, by_head](Backward& pass) {
    const Matrix<float> grad = pass.output().matrix();
    if (pass.wants(0)) {
      const auto [grad_x, write] = pass.destination(0);
      run(pass.stream(), kernels::SegmentSum{
                             {by_head.matrix()}, grad, graph.outgoing.view(), grad_x.matrix(), false, write});
    }
    if (pass.wants(1))
      run(pass.stream(), kernels::EdgeDot{grad, x.matrix(), graph.incoming.view(), pass.input(1).matrix()});
  });
  return out;
}

Tensor segment_reduce(const Tensor& x, const Groups& groups, Reduce reduce) {
  check_rows(x, groups.keys.count());
  Tensor out = reduce_segments(x, groups.rows, reduce);
  if (reduce == Reduce::kMax) {
    record({x}, {&out}, [x, groups, out](Backward& pass) {
      const Tensor share = winner_share(pass.output(), x, out, groups.rows);
      const auto [grad_x, write] = pass.destination(0);
      run(pass.stream(), kernels::Gather{.rows = share.matrix(),
                                         .indices = groups.keys.span<Index>(),
                                         .out = grad_x.matrix(),
                                         .write = write,
                                         .own = x.matrix(),
                                         .maxima = out.matrix()});
    });
  } else {
    record({x}, {&out}, [groups, reduce](Backward& pass) {
      const Tensor share = member_share(pass.output(), groups.rows, reduce);
      const auto [grad_x, write] = pass.destination(0);
      run(pass.stream(), kernels::Gather{share.matrix(), groups.keys.span<Index>(), grad_x.matrix(), write});
    });
  }
  return out;
}

Tensor gather(const Tensor& x, const Groups& groups) {
  check_rows(x, groups.rows.count());
  Tensor out = x.new_empty({groups.keys.count(), x.columns()});
  run(stream_of(x, groups.keys), kernels::Gather{x.matrix(), groups.keys.span<Index>(), out.matrix()});
  record({x}, {&out}, [groups](Backward& pass) {
    const auto [grad_x, write] = pass.destination(0);
    run(pass.stream(),
        kernels::SegmentSum{{}, pass.output().matrix(), groups.rows.view(), grad_x.matrix(), false, write});
  });
  return out;
}

Tensor gather(const Tensor& x, const Tensor& indices) { return gather(x, Groups::by_key(indices, x.rows())); }

}  // namespace weir
