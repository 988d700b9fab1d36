#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base.h"

namespace weir {

/// A fraction, or nothing where its denominator is zero.
using Score = std::optional<double>;

/// "99.87%", or a dash where there is no score.
std::string percent(Score score);

struct ClassMetrics {
  std::string name;
  Index support = 0;
  Score precision;
  Score recall;
  Score f1;
  Score specificity;
  Score roc_auc;  ///< against all other classes
};

/// Benign against everything else, classes that training never saw included.
struct BinaryMetrics {
  Score accuracy;
  Score macro_f1;
  Score roc_auc;  ///< of the attack score, 1 - P(benign)
};

struct Metrics {
  Index flows = 0;
  Score accuracy;
  /// Means over the classes that occur or are predicted, where an undefined score counts as 0.
  Score macro_precision;
  Score macro_recall;
  Score macro_f1;
  Score false_positive_rate;  ///< the share of benign flows that are called an attack
  BinaryMetrics binary;
  std::vector<ClassMetrics> classes;
  std::vector<Index> confusion;  ///< [true class, predicted class]
};

struct Verdicts {
  std::span<const Index> truth;          ///< [rows]; rows with kNone are left out
  std::span<const Index> predicted;      ///< [rows]
  std::span<const std::string> names;    ///< the classes that the model knows, then any others
  std::span<const float> probabilities;  ///< [rows, known classes]; if empty, there are no AUCs
};

Metrics compute_metrics(const Verdicts& verdicts);

/// The scores of always naming the class that most of these flows have. The binary ones are those of always
/// naming the larger side, attack or benign.
Metrics larger_class_guess(const Metrics& scored);

/// One JSON object, as `weir-eval --json` prints it. Undefined scores are null.
std::string to_json(const Metrics& metrics);

/// Lines for a terminal, each ending in a newline.
std::string to_table(const Metrics& metrics);

}  // namespace weir
