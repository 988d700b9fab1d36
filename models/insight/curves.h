#pragma once

#include "models/scoring/scorer.h"

namespace weir {

/// One class against all others, as the threshold on its probability falls. All are fractions.
struct ClassCurve {
  Index label;
  std::vector<double> false_positive_rate;
  std::vector<double> recall;
  std::vector<double> precision;
};

/// For each class of training that some but not all of the labelled `rows` have. Every row counts, in linear
/// time: probabilities are binned, finely near both 0 and 1, and a curve keeps a few hundred of its points.
std::vector<ClassCurve> class_curves(const EncodedFlows& flows, std::span<const Index> rows,
                                     const Scores& scores);

}  // namespace weir
