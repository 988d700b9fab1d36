// How a model scores a stream unless it says otherwise: each piece on its own, as a file would be.

#include <bit>
#include <map>

#include "models/scoring/scorer.h"

namespace weir {
namespace {

/// Past this, a scorer's batches are as large as they get.
constexpr Index kManyFlows = 2048;

/// A batch costs as much when it is nearly empty, so there is a scorer for each power of two of windows.
class SizedScorers : public Scorer {
 public:
  explicit SizedScorers(const Detector& detector) : Scorer(detector, 0) {}

 private:
  void fill(const EncodedFlows& flows, std::span<const Index> rows, Scores& scores) override {
    const Model& model = *detector().model;
    const Index window = model.layout().window;
    const auto windows = std::bit_ceil<std::uint64_t>(ceil_div(std::ssize(rows), window));
    const Index size = std::ssize(rows) > kManyFlows ? INT32_MAX : static_cast<Index>(windows) * window;
    std::unique_ptr<Scorer>& scorer = by_size_[size];
    if (!scorer) scorer = model.new_scorer(detector(), size);
    scores = scorer->score(flows, rows);
  }

  std::map<Index, std::unique_ptr<Scorer>> by_size_;
};

}  // namespace

std::unique_ptr<Scorer> Model::new_stream_scorer(const Detector& detector) const {
  return std::make_unique<SizedScorers>(detector);
}

}  // namespace weir
