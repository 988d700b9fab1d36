#include "models/scoring/scorer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/scoring/cross_check.h"

namespace weir {

Scores Scorer::score(const EncodedFlows& flows, std::span<const Index> rows) {
  if (rows.empty()) return {};
  detector_.parameters->training = false;
  if (!std::exchange(checked_, true)) {
    const Index count = std::min(batch_flows_, std::ssize(rows));
    check_against_cpu(detector_, flows, samples_of(rows.first(count)),
                      ceil_div(batch_flows_, detector_.model->layout().window),
                      [](Detector& copy, const FlowBatch& batch) {
                        return std::vector<Result>{{"the logits", copy.model->logits(batch)}};
                      });
  }
  Scores scores{std::vector<Index>(rows.size()), std::vector<float>(rows.size() * detector_.classes.size())};
  fill(flows, rows, scores);
  require(std::ranges::all_of(scores.probabilities, [](float p) { return std::isfinite(p); }),
          "the model gave a score that is not a number");
  return scores;
}

}  // namespace weir
