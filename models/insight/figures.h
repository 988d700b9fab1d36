#pragma once

#include "io/report.h"
#include "models/insight/insights.h"
#include "models/training/metrics.h"

// Insights as parts of a report. A figure with nothing to show is left out.

namespace weir {

/// ROC and precision-recall curves.
std::vector<io::Report::Block> curve_figures(const Insights& insights, const Metrics& metrics);

/// The two maps, feature importance, attention and latency.
std::vector<io::Report::Block> inside_figures(const Insights& insights);

}  // namespace weir
