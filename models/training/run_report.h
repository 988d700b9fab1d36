#pragma once

#include "models/training/run.h"

// A finished run, for programs and for people.

namespace weir {

std::string metrics_json(const RunPlan& plan, const RunResult& result);
std::string report_html(const RunPlan& plan, const RunResult& result);

}  // namespace weir
