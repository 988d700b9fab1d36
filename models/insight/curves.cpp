#include "models/insight/curves.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/threads.h"

namespace weir {
namespace {

constexpr unsigned kDroppedBits = 17;  // leaves 64 bins between powers of two
constexpr Index kHalf = std::bit_cast<std::uint32_t>(0.5F) >> kDroppedBits;

/// Bin 0 holds the highest probabilities.
Index bin_of(float probability) {
  const auto rank = [](float small) -> Index {
    return small > 0 ? std::bit_cast<std::uint32_t>(small) >> kDroppedBits : 0;
  };
  return probability < 0.5F ? 2 * kHalf - rank(probability) : rank(1 - probability);
}

struct Counts {
  double own = 0;
  double others = 0;
};

ClassCurve curve_of(Index label, std::span<const Counts> bins, Counts all) {
  ClassCurve curve{label};
  const auto add = [&](Counts above) {
    curve.false_positive_rate.push_back(above.others / all.others);
    curve.recall.push_back(above.own / all.own);
    curve.precision.push_back(above.own / (above.own + above.others));
  };
  Counts above;
  Counts drawn;
  bool pending = false;  // whether `above` is not yet a point
  for (const Counts& bin : bins) {
    if (bin.own + bin.others == 0) continue;
    const Counts next{above.own + bin.own, above.others + bin.others};
    const bool far = next.own - drawn.own > all.own / 200 || next.others > 1.1 * drawn.others;
    if (pending && far) add(drawn = above);
    above = next;
    pending = true;
  }
  add(above);
  return curve;
}

}  // namespace

std::vector<ClassCurve> class_curves(const EncodedFlows& flows, std::span<const Index> rows,
                                     const Scores& scores) {
  const Index classes = rows.empty() ? 0 : std::ssize(scores.probabilities) / std::ssize(rows);
  std::vector<ClassCurve> curves(classes);
  parallel_for(classes, 1, [&](Index label, Index) {
    std::vector<Counts> bins(2 * kHalf + 1);
    Counts all;
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (flows.labels[rows[i]] == kNone) continue;
      const auto side = flows.labels[rows[i]] == label ? &Counts::own : &Counts::others;
      bins[bin_of(scores.probabilities[i * classes + label])].*side += 1;
      all.*side += 1;
    }
    if (all.own > 0 && all.others > 0) curves[label] = curve_of(label, bins, all);
  });
  std::erase_if(curves, [](const ClassCurve& curve) { return curve.recall.empty(); });
  return curves;
}

}  // namespace weir
