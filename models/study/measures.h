#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weir::study {

/// Something that a study records of every run.
struct Measure {
  std::string_view name;   ///< in study files and CSV
  std::string_view title;  ///< with its unit
  int decimals = 2;
};

inline constexpr Measure kMeasures[] = {{"accuracy", "Accuracy (%)"},
                                        {"macro_precision", "Macro precision (%)"},
                                        {"macro_recall", "Macro recall (%)"},
                                        {"macro_f1", "Macro-F1 (%)"},
                                        {"binary_accuracy", "Binary accuracy (%)"},
                                        {"binary_macro_f1", "Binary macro-F1 (%)"},
                                        {"binary_roc_auc", "Binary ROC AUC (%)"},
                                        {"detection_rate", "Attacks detected (%)"},
                                        {"false_positive_rate", "False alarms (%)"},
                                        {"shuffled_accuracy", "Accuracy, order shuffled (%)"},
                                        {"validation_accuracy", "Validation accuracy (%)"},
                                        {"validation_macro_f1", "Validation macro-F1 (%)"},
                                        {"latency", "Latency of 32 flows (ms)", 3},
                                        {"flows_per_second", "Training flows per second", 0},
                                        {"parameters", "Parameters", 0}};

/// By a measure's name. An undefined one is absent.
using Measured = std::map<std::string, double, std::less<>>;

}  // namespace weir::study
