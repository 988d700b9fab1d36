#include "autograd/ops/segment.h"

#include "autograd/ops/elementwise.h"
#include "autograd/tape.h"
#include "kernels/segment/segment.h"

namespace weir {
namespace {

void check_rows(const Tensor& x, Index rows) {
  require(x.rows() == rows, "expected ", rows, " rows, not ", x.shape());
}

/// A reduction's gradient on its way back to the members.
struct Return {
  Matrix<const float> grad;      ///< [segments, width]
  kernels::Segments averaged{};  ///< for a mean
  Matrix<const float> rows;      ///< for a maximum: only the rows that equal its `maxima` get anything
  Matrix<const float> maxima;
};

/// Along the reversed edges.
void send(Stream stream, const Return& back, const Segments& outgoing, const Backward::Destination& to) {
  const auto sum = [&]<class Reduction>(const Reduction& reduction, Matrix<const float> rows) {
    run(stream, kernels::SegmentReduce<Reduction>{reduction, rows, outgoing.view(), to.gradient.matrix(),
                                                  false, to.write});
  };
  if (back.maxima) {
    sum(kernels::MatchingRows{back.rows, back.grad}, back.maxima);
  } else {
    sum(kernels::WeightedRows{.averaged = back.averaged}, back.grad);
  }
}

/// To rows that are each in one segment at most.
void send(Stream stream, const Return& back, const Tensor& keys, const Backward::Destination& to) {
  run(stream, kernels::Gather{back.grad, keys.span<Index>(), to.gradient.matrix(), to.write, back.averaged,
                              back.rows, back.maxima});
}

/// `reversed` says which segments each row is in, in either form that `send` takes.
Tensor reduce_segments(const Tensor& x, const Segments& segments, const auto& reversed, Reduce reduce) {
  Tensor out = x.new_empty({segments.count(), x.columns()});
  const Stream stream = stream_of(x, segments.offsets);
  if (reduce != Reduce::kMax) {
    const bool mean = reduce == Reduce::kMean;
    run(stream, kernels::SegmentSum{{}, x.matrix(), segments.view(), out.matrix(), mean});
    record({x}, {&out}, [segments, reversed, mean](Backward& pass) {
      send(pass.stream(), {pass.output().matrix(), mean ? segments.view() : kernels::Segments{}}, reversed,
           pass.destination(0));
    });
    return out;
  }
  run(stream, kernels::SegmentMax{{}, x.matrix(), segments.view(), out.matrix()});
  record({x}, {&out}, [x, segments, reversed, out](Backward& pass) {
    const Tensor ties = out.new_empty(out.shape());
    run(pass.stream(), kernels::SegmentMatches{{out.matrix()}, x.matrix(), segments.view(), ties.matrix()});
    const Tensor share = pass.output() / clamp_min(ties, 1);
    send(pass.stream(), {.grad = share.matrix(), .rows = x.matrix(), .maxima = out.matrix()}, reversed,
         pass.destination(0));
  });
  return out;
}

}  // namespace

Tensor aggregate(const Tensor& x, const Graph& graph, Reduce reduce) {
  check_rows(x, graph.outgoing.count());
  return reduce_segments(x, graph.incoming, graph.outgoing, reduce);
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
  return reduce_segments(x, groups.rows, groups.keys, reduce);
}

Tensor gather(const Tensor& x, const Groups& groups) {
  check_rows(x, groups.rows.count());
  Tensor out = x.new_empty({groups.keys.count(), x.columns()});
  run(stream_of(x, groups.keys), kernels::Gather{x.matrix(), groups.keys.span<Index>(), out.matrix()});
  record({x}, {&out}, [groups](Backward& pass) {
    send(pass.stream(), {pass.output().matrix()}, groups.rows, pass.destination(0));
  });
  return out;
}

Tensor gather(const Tensor& x, const Tensor& indices) { return gather(x, Groups::by_key(indices, x.rows())); }

}  // namespace weir
