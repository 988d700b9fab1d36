#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/error.h"
#include "io/report/html.h"

namespace weir::io {
namespace {

// The picture's own units; the page scales it to fit.
constexpr double kWidth = 440;
constexpr double kHeight = 270;
constexpr double kLeft = 64;
constexpr double kRight = kWidth - 18;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 44;

constexpr std::size_t kColours = 6;       // in the style sheet
constexpr std::size_t kMostMarkers = 30;  // more would hide the line

struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool whole = true;  ///< as with epochs, which have no halves

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
    whole = whole && value == std::floor(value);
  }
};

/// Round ticks that cover an extent, laid from one position in the picture to another.
class Axis {
 public:
  Axis(Extent extent, double from, double to) : from_(from), to_(to) {
    if (extent.low > extent.high) extent = {.low = 0, .high = 1};
    const double size = std::max(std::abs(extent.low), std::abs(extent.high));
    if (extent.high - extent.low <= 1e-6 * size) {
      extent.low -= size > 0 ? size / 10 : 1;
      extent.high += size > 0 ? size / 10 : 1;
    }
    const double rough = (extent.high - extent.low) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {10, 5, 2, 1}) {
      if (factor * power >= rough) step_ = factor * power;
    }
    if (extent.whole && extent.high - extent.low > 1) step_ = std::max(step_, 1.0);
    first_ = std::floor(extent.low / step_ + 1e-9);
    steps_ = static_cast<int>(std::ceil(extent.high / step_ - 1e-9) - first_);
  }

  int ticks() const { return steps_ + 1; }
  double tick(int number) const { return (first_ + number) * step_ + 0.0; }
  double position(double value) const { return from_ + (to_ - from_) * (value / step_ - first_) / steps_; }

 private:
  double from_;
  double to_;
  double step_ = 1;
  double first_ = 0;  ///< in steps
  int steps_ = 1;
};

bool is_drawn(const Report::Series& series, std::size_t point) {
  constexpr double kLargest = 1e150;  // keeps the axis's arithmetic finite
  return std::abs(series.x[point]) < kLargest && std::abs(series.y[point]) < kLargest;
}

std::string grid(const Report::Chart& chart, const Axis& x, const Axis& y) {
  std::string svg;
  for (int tick = 0; tick < y.ticks(); ++tick) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="end" x="{3}" y="{1:.1f}" dy="4">{4:.6g}</text>)",
        kLeft, y.position(y.tick(tick)), kRight, kLeft - 7, y.tick(tick));
  }
  for (int tick = 0; tick < x.ticks(); ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}">{:.6g}</text>)", x.position(x.tick(tick)), kBottom + 18,
                       x.tick(tick));
  }
  svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", (kLeft + kRight) / 2, kHeight - 5,
                     escape(chart.x_label));
  svg += fmt::format(R"svg(<text transform="translate(12 {}) rotate(-90)">{}</text>)svg",
                     (kTop + kBottom) / 2, escape(chart.y_label));
  return svg;
}

std::string line(const Report::Series& series, const Axis& x, const Axis& y) {
  std::string path;
  std::string markers;
  for (std::size_t point = 0; point < series.x.size(); ++point) {
    if (!is_drawn(series, point)) continue;
    const double across = x.position(series.x[point]);
    const double down = y.position(series.y[point]);
    path +=
        fmt::format("{}{:.1f} {:.1f}", point > 0 && is_drawn(series, point - 1) ? 'L' : 'M', across, down);
    if (series.x.size() > kMostMarkers) continue;
    markers +=
        fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{:.6g}: {:.6g}</title></circle>)",
                    across, down, series.x[point], series.y[point]);
  }
  return join(R"(<path class="line" d=")", path, R"("/>)", markers);
}

}  // namespace

std::string chart_html(const Report::Chart& chart) {
  Extent across;
  Extent up;
  for (const Report::Series& series : chart.series) {
    require(series.x.size() == series.y.size(), "the series ", series.name, " has ", series.x.size(),
            " x and ", series.y.size(), " y values");
    for (std::size_t point = 0; point < series.x.size(); ++point) {
      if (!is_drawn(series, point)) continue;
      across.include(series.x[point]);
      up.include(series.y[point]);
    }
  }
  const Axis x(across, kLeft, kRight);
  const Axis y(up, kBottom, kTop);

  std::string lines;
  std::string legend;
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const std::string style = join("c", index % kColours, index / kColours % 2 == 1 ? " dashed" : "");
    lines += fmt::format(R"(<g class="{}">{}</g>)", style, line(chart.series[index], x, y));
    legend += fmt::format(R"(<li><i class="{}"></i>{}</li>)", style, escape(chart.series[index].name));
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}{}</svg><ul class="legend">{}</ul>)", kWidth,
      kHeight, escape(chart.title), grid(chart, x, y), lines, legend);
}

}  // namespace weir::io
