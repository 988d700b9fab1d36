// The forward gives a crew to each query, whose teams share the steps. The backward does too, for the scores
// and the queries, and then gives a team to each step's key and value, so that no two teams add to the same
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

/// The gradients of the keys and the values, which are zero for padding.
struct StepGradients : QueryGradients {
  Tasks work() const {
    const Attention& f = forward;
    return {f.keys.count * f.keys.rows(), f.queries.rows() * (f.keys.columns() + f.values.columns())};
  }
};

WEIR_INLINE void compute(const StepGradients& k, Index task, Team team) {
  const Attention& f = k.forward;
  const Index item = task / f.keys.rows();
  const Index step = task % f.keys.rows();
  const Index queries = step < length_of(f.lengths, item, f.keys.rows()) ? f.queries.rows() : 0;
  const auto pass_on = [&](const AttentionBackward::Gradient& grad, Matrix<const float> weights,
                           Matrix<const float> sources) {
    team.each(grad.to ? sources.columns : 0, [&](Lanes at) {
      write(grad.write, at, grad.to[item].row(step),
            mix(sources, queries, weights.data + step, weights.stride, at));
    });
  };
  pass_on(k.grad_keys, k.grad_scores[item], f.queries[item]);
  pass_on(k.grad_values, f.weights[item], k.grad_out[item]);
}

inline void execute(Target, Stream stream, const AttentionBackward& k) {
  const Attention& f = k.forward;
  const Scratch<float> scratch(stream, f.weights.count * f.weights.first.size());
  const QueryGradients by_query{k, scratch.matrices(f.weights.count, f.weights.rows(), f.weights.columns())};
  execute(Target{}, stream, by_query);
  execute(Target{}, stream, StepGradients{by_query});
}

WEIR_END_KERNELS

WEIR_KERNEL(Attention)
WEIR_KERNEL(AttentionBackward)
