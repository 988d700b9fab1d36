#include "autograd/ops/info_nce.h"

#include "autograd/ops/elementwise.h"
#include "autograd/ops/focal_loss.h"
#include "autograd/ops/reduce.h"
#include "autograd/ops/segment.h"

namespace weir {

Tensor info_nce(const Tensor& similarities, const Tensor& labels) {
  const Index classes = similarities.columns();
  const Tensor ones = similarities.new_zeros({labels.count(), 1}) + 1.0F;
  const Tensor counts = segment_reduce(ones, Groups::by_key(labels, classes), Reduce::kSum).view({classes});

  // The cross-entropy also adds log(n) to the numerator, which the second term takes back.
  const Tensor mean_log_count = sum(counts * log(clamp_min(counts, 1))) / clamp_min(sum(counts), 1);
  return focal_loss(similarities + log(counts), labels, 0) + mean_log_count;
}

}  // namespace weir
