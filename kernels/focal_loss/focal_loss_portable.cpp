#include "kernels/focal_loss/focal_loss.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

struct RowLosses : FocalLoss {
  Span<float> losses;
  Tasks work() const { return {logits.rows, 64 + 4 * logits.columns}; }
};

WEIR_INLINE void compute(const RowLosses& k, Index row, Team team) {
  const Index classes = k.logits.columns;
  const Index label = k.labels[row];
  float* slopes = k.slopes.row(row);
  float loss = 0;
  if (k.counts(row)) {
    const float* logits = k.logits.row(row);
    const auto is_label = [&](Lanes at) {
      return at.generate([&](Index c) { return c == label ? 1.0F : 0.0F; }) > 0.0F;
    };
    const float top = team.max(classes, [&](Lanes at) { return at(logits); });

    // 1 - p comes from the other classes' own sum, since subtracting would lose it as p nears 1.
    const float own = expf(logits[label] - top);
    const float others =
        team.sum(classes, [&](Lanes at) { return select(is_label(at), 0.0F, exp(at(logits) - top)); });
    const float total = own + others;
    const float miss = others / total;
    const float surprise = miss < 0.5F ? -log1pf(-miss) : logf(total) + top - logits[label];  // -log p
    const float weight = (k.class_weights ? k.class_weights[label] : 1) * powf(miss, k.gamma);
    loss = weight * surprise;

    // The cross-entropy's gradient times a factor, in which -log p / (1 - p) tends to 1.
    const float factor = weight * (1 + k.gamma * (own / total) * (miss > 1e-20F ? surprise / miss : 1));
    team.each(classes, [&](Lanes at) {
      at.store(slopes, factor * select(is_label(at), -miss, exp(at(logits) - top) / total));
    });
  } else {
    team.each(classes, [&](Lanes at) { at.store(slopes, 0.0F); });
  }
  if (team.leads()) k.losses[row] = loss;
}

struct MeanLoss : RowLosses {
  Tasks work() const { return {1, logits.rows}; }
};

WEIR_INLINE void compute(const MeanLoss& k, Index, Team team) {
  const float total = team.sum(k.losses.size, [&](Lanes at) { return at(k.losses.data); });
  const float count = team.sum(k.losses.size, [&](Lanes at) {
    return at.generate([&](Index row) { return k.counts(row) ? 1.0F : 0.0F; });
  });
  if (!team.leads()) return;
  k.share[0] = 1 / fmaxf(count, 1);
  k.loss[0] = total * k.share[0];
}

inline void execute(Target, Stream stream, const FocalLoss& k) {
  const Scratch<float> losses(stream, k.logits.rows);
  execute(Target{}, stream, RowLosses{k, losses.span()});
  execute(Target{}, stream, MeanLoss{{k, losses.span()}});
}

WEIR_INLINE void compute(const FocalLossBackward& k, Index row, Lanes at) {
  write(k.write, at, k.grad_logits.row(row), k.grad_loss[0] * k.share[0] * at(k.slopes.row(row)));
}

WEIR_INLINE void compute(const CountClasses& k, Index, Crew crew) {
  float* counts = k.log_counts.data;
  crew.each_part(k.log_counts.size, [&](Index label, Team team) {
    const float count = team.sum(k.labels.size, [&](Lanes at) {
      return at.generate([&](Index row) { return k.labels[row] == label ? 1.0F : 0.0F; });
    });
    if (team.leads()) counts[label] = count;
  });
  crew.sync();
  crew.each_part(1, [&](Index, Team team) {
    const float rows = team.sum(k.log_counts.size, [&](Lanes at) { return at(counts); });
    const float total = team.sum(k.log_counts.size, [&](Lanes at) {
      const Floats count = at(counts);
      at.store(counts, log(count));
      return count * log(max(count, 1.0F));
    });
    if (team.leads()) k.mean[0] = total / fmaxf(rows, 1);
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(FocalLoss)
WEIR_KERNEL(FocalLossBackward)
WEIR_KERNEL(CountClasses)
