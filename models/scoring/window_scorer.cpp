// How a model is scored unless it says otherwise: rows are cut into windows, and each flow gets its likeliest
// class.

#include <algorithm>

#include "autograd/ops.h"
#include "engine/step_graph.h"
#include "models/scoring/scorer.h"

namespace weir {
namespace {

class WindowScorer : public Scorer {
 public:
  WindowScorer(const Detector& detector, Index batch_flows)
      : Scorer(detector, batch_flows),
        batch_(detector.new_batch(ceil_div(batch_flows, detector.model->layout().window))),
        probabilities_(
            batch_.positions.new_empty(batch_.positions.shape().with(-1, detector.classes.size()))),
        step_(detector.placement.stream, [this, &detector] {
          batch_.take();
          assign(probabilities_, softmax(detector.model->logits(batch_)));
        }) {}

 private:
  void fill(const EncodedFlows& flows, std::span<const Index> rows, Scores& scores) override {
    const Index classes = probabilities_.columns();
    std::vector<Sample> samples;
    const auto queue = [&](Index first) {
      samples = samples_of(rows.subspan(first, std::min(batch_.capacity(), std::ssize(rows) - first)));
      batch_.feed.start(flows, samples);
    };
    queue(0);
    for (Index first = 0; first < std::ssize(rows);) {
      const Index count = batch_.feed.next();
      step_.run();
      if (first + count < std::ssize(rows)) queue(first + count);  // while a GPU is at work
      std::ranges::copy(probabilities_.row_range(0, count).to_vector(),
                        &scores.probabilities[first * classes]);
      first += count;
    }
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const std::span<const float> own(&scores.probabilities[i * classes], classes);
      scores.verdicts[i] = std::ranges::max_element(own) - own.begin();
    }
  }

  FlowBatch batch_;
  Tensor probabilities_;
  StepGraph step_;
};

}  // namespace

std::unique_ptr<Scorer> Model::new_scorer(const Detector& detector, Index expected_flows) const {
  // A CPU is fastest while a batch stays in its cache, and a GPU needs more to be kept busy.
  const Index most = detector.placement.stream.is_cpu() ? std::min(768 * thread_count(), 8192) : 8192;
  return std::make_unique<WindowScorer>(detector, std::clamp<Index>(expected_flows, 1, most));
}

}  // namespace weir
