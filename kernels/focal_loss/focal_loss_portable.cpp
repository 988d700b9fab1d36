#include "kernels/focal_loss/focal_loss.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

WEIR_INLINE void compute(const FocalLoss& k, Index row, Team team) {
  const Index classes = k.logits.columns;
  const Index label = k.labels[row];
  const bool labelled = label >= 0 && label < classes;
  float* slopes = k.slopes.row(row);
  float loss = 0;
  if (labelled) {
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
  if (team.leads()) {
    k.losses[row] = loss;
    k.labelled[row] = labelled ? 1 : 0;
  }
}

WEIR_END_KERNELS

WEIR_KERNEL(FocalLoss)
