#include "autograd/ops/focal_loss.h"

#include "autograd/ops/elementwise.h"
#include "autograd/ops/reduce.h"
#include "autograd/tape.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/focal_loss/focal_loss.h"

namespace weir {

Tensor focal_loss(const Tensor& logits, const Tensor& labels, float gamma, const Tensor& class_weights) {
  Tensor losses = logits.new_empty(logits.shape().with(-1, 1));
  const Tensor labelled = logits.new_empty(losses.shape());
  const Tensor slopes = logits.new_empty(logits.shape());
  run(stream_of(logits, labels, class_weights), kernels::FocalLoss{.logits = logits.matrix(),
                                                                   .labels = labels.span<Index>(),
                                                                   .class_weights = class_weights.span(),
                                                                   .gamma = gamma,
                                                                   .losses = losses.span(),
                                                                   .labelled = labelled.span(),
                                                                   .slopes = slopes.matrix()});
  record({logits}, {&losses}, [slopes](Backward& pass) {
    const auto [grad_logits, write] = pass.destination(0);
    run(pass.stream(), kernels::Copy{(slopes * pass.output()).matrix(), grad_logits.matrix(), 1, write});
  });
  return sum(losses) / clamp_min(sum(labelled), 1);
}

}  // namespace weir
