#include "autograd/ops/focal_loss.h"

#include "autograd/tape.h"
#include "kernels/focal_loss/focal_loss.h"

namespace weir {

Tensor focal_loss(const Tensor& logits, const Tensor& labels, float gamma, const Tensor& class_weights) {
  Tensor loss = logits.new_empty({});
  const Tensor share = logits.new_empty({});
  const Tensor slopes = logits.new_empty(logits.shape());
  run(stream_of(logits, labels, class_weights), kernels::FocalLoss{.logits = logits.matrix(),
                                                                   .labels = labels.span<Index>(),
                                                                   .class_weights = class_weights.span(),
                                                                   .gamma = gamma,
                                                                   .loss = loss.span(),
                                                                   .share = share.span(),
                                                                   .slopes = slopes.matrix()});
  record({logits}, {&loss}, [slopes, share](Backward& pass) {
    const auto [grad_logits, write] = pass.destination(0);
    run(pass.stream(), kernels::FocalLossBackward{slopes.matrix(), share.span(), pass.output().span(),
                                                  grad_logits.matrix(), write});
  });
  return loss;
}

}  // namespace weir
