// The forward gives a crew to each query, whose teams share the steps. The backward does too, for the scores
// and the queries, and then gives lanes to each step's key and value, so that no two teams add to the same
// place.

#include "kernels/attention/attention.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

/// The sum of the first `count` rows, each times its weight. The weights lie `step` apart.
WEIR_INLINE Floats mix(Matrix<const float> rows, Index count, const float* weights, Index step, Lanes at) {
  Floats total = 0.0F;
  for (Index i = 0; i < count; ++i) total += weights[i * step] * at(rows.row(i));
  return total;
}

WEIR_INLINE void compute(const Attention& k, Index task, Crew crew) {
  const Index item = task / k.queries.rows();
  const Index query = task % k.queries.rows();
  const Index length = length_of(k.lengths, item, k.keys.rows());
  float* weights = k.weights[item].row(query);
  crew.each_part(length, [&](Index step, Team team) {
    const float score =
        k.scale * dot(team, k.queries[item].row(query), k.keys[item].row(step), k.keys.columns());
    if (team.leads()) weights[step] = score;
  });
  crew.sync();
  crew.each_part(1, [&](Index, Team team) { softmax_row(team, weights, length, weights); });
  crew.sync();
  crew.each(k.out.columns(),
            [&](Lanes at) { at.store(k.out[item].row(query), mix(k.values[item], length, weights, 1, at)); });
}

struct QueryGradients : AttentionBackward {
  Matrices<float> grad_scores;  ///< like the weights, and already times `scale`
  CrewTasks work() const { return forward.work(); }
};

WEIR_INLINE void compute(const QueryGradients& k, Index task, Crew crew) {
  const Attention& f = k.forward;
  const Index item = task / f.queries.rows();
  const Index query = task % f.queries.rows();
  const Index length = length_of(f.lengths, item, f.keys.rows());
  const float* grad_out = k.grad_out[item].row(query);
  float* grad_scores = k.grad_scores[item].row(query);
  const float mean = dot(Team{}, grad_out, f.out[item].row(query), f.out.columns());
  crew.each_part(length, [&](Index step, Team team) {
    const float grad_weight = dot(team, grad_out, f.values[item].row(step), f.out.columns());
    if (team.leads()) grad_scores[step] = f.scale * f.weights[item](query, step) * (grad_weight - mean);
  });
  if (!k.grad_queries.to) return;
  crew.sync();
  crew.each(f.keys.columns(), [&](Lanes at) {
    write(k.grad_queries.write, at, k.grad_queries.to[item].row(query),
          mix(f.keys[item], length, grad_scores, 1, at));
  });
}

/// grad = weights' sources for the real steps, and zeros for the rest.
struct StepGradients {
  Matrices<const float> weights;  ///< [items, queries, steps]
  Matrices<const float> sources;  ///< [items, queries, width]
  Span<const Index> lengths;
  AttentionBackward::Gradient grad;  ///< [items, steps, width]

  Grid work() const { return {grad.to.count * grad.to.rows(), grad.to.columns(), sources.rows()}; }
};

WEIR_INLINE void compute(const StepGradients& k, Index row, Lanes at) {
  const Index steps = k.grad.to.rows();
  const Index item = row / steps;
  const Index step = row % steps;
  const Matrix<const float> weights = k.weights[item];
  const Index count = step < length_of(k.lengths, item, steps) ? weights.rows : 0;
  write(k.grad.write, at, k.grad.to[item].row(step),
        mix(k.sources[item], count, weights.data + step, weights.stride, at));
}

inline void execute(Target, Stream stream, const AttentionBackward& k) {
  const Attention& f = k.forward;
  const Scratch<float> scratch(stream, f.weights.count * f.weights.first.size());
  const Matrices<float> grad_scores =
      scratch.matrices(f.weights.count, f.weights.rows(), f.weights.columns());
  execute(Target{}, stream, QueryGradients{k, grad_scores});
  if (k.grad_keys.to)
    execute(Target{}, stream, StepGradients{grad_scores, f.queries, f.lengths, k.grad_keys});
  if (k.grad_values.to)
    execute(Target{}, stream, StepGradients{f.weights, k.grad_out, f.lengths, k.grad_values});
}

WEIR_END_KERNELS

WEIR_KERNEL(Attention)
WEIR_KERNEL(AttentionBackward)
