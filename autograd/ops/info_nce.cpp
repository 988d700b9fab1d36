#include "autograd/ops/info_nce.h"

#include "autograd/ops/elementwise.h"
#include "autograd/ops/focal_loss.h"
#include "kernels/focal_loss/focal_loss.h"

namespace weir {

Tensor info_nce(const Tensor& similarities, const Tensor& labels) {
  const Tensor log_counts = similarities.new_empty({similarities.columns()});
  const Tensor mean_log_count = similarities.new_empty({});
  run(stream_of(similarities, labels),
      kernels::CountClasses{labels.span<Index>(), log_counts.span(), mean_log_count.span()});
  // The cross-entropy also adds log(n) to the numerator, which the second term takes back.
  return focal_loss(similarities + log_counts, labels, 0) + mean_log_count;
}

}  // namespace weir
