#pragma once

#include <string>
#include <string_view>

#include "io/report.h"

namespace weir::io {

/// Text that is safe between tags and in a quoted attribute.
std::string escape(std::string_view text);

/// The chart as inline SVG, followed by its legend.
std::string chart_html(const Report::Chart& chart);

/// For each column, whether it holds only numbers. It fails if a row has another length.
std::vector<bool> numeric_columns(const Report::Table& table);

}  // namespace weir::io
