#include "models/scoring/scorer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "autograd/ops.h"
#include "models/scoring/cross_check.h"

namespace weir {
namespace {

/// A CPU is fastest while a batch stays in its cache, and a GPU needs more to be kept busy.
Index windows_for(const Detector& detector, Index flows) {
  const Index most = detector.placement.stream.is_cpu() ? 768 * thread_count() : 8192;
  return ceil_div(std::clamp<Index>(flows, 1, most), detector.model->layout().window);
}

Tensor logits(const Detector& detector, const FlowBatch& batch) {
  detector.parameters->training = false;
  return detector.model->logits(batch);
}

}  // namespace

Scorer::Scorer(const Detector& detector, Index expected_flows)
    : detector_(detector),
      batch_(detector.new_batch(windows_for(detector, expected_flows))),
      probabilities_(batch_.positions.new_empty(batch_.positions.shape().with(-1, detector.classes.size()))),
      step_(detector.placement.stream,
            [this] { assign(probabilities_, softmax(logits(detector_, batch_))); }) {}

std::vector<float> Scorer::probabilities(const EncodedFlows& flows, std::span<const Index> rows) {
  std::vector<float> all;
  all.reserve(rows.size() * detector_.classes.size());
  while (!rows.empty()) {
    const std::vector<Sample> samples =
        samples_of(rows.first(std::min<Index>(batch_.capacity(), std::ssize(rows))));
    rows = rows.subspan(samples.size());
    if (!std::exchange(checked_, true)) {
      check_against_cpu(detector_, flows, samples, batch_.positions.size(0),
                        [](Detector& copy, const FlowBatch& batch) {
                          return std::vector<Result>{{"the logits", logits(copy, batch)}};
                        });
    }
    batch_.load(flows, samples);
    step_.run();
    const std::vector<float> part = probabilities_.row_range(0, std::ssize(samples)).to_vector();
    all.insert(all.end(), part.begin(), part.end());
  }
  require(std::ranges::all_of(all, [](float p) { return std::isfinite(p); }),
          "the model gave a score that is not a number");
  return all;
}

}  // namespace weir
