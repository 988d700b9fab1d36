#pragma once

#include "models/study/plan.h"
#include "models/study/results.h"

namespace weir::study {

/// Writes the tables in each format, and the report. It returns the Markdown.
std::string write_summary(const Plan& plan, const std::vector<Outcome>& outcomes,
                          const std::filesystem::path& folder);

}  // namespace weir::study
