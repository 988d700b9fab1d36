#include "io/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "engine/error.h"
#include "io/report/html.h"
#include "io/report/style.h"
#include "io/text.h"

namespace weir::io {
namespace {

constexpr std::size_t kMostLevelNames = 7;  // more columns of a heat map get their names turned upright

std::string element(std::string_view tag, std::string_view attributes, std::string_view html) {
  return join("<", tag, attributes.empty() ? "" : " ", attributes, ">", html, "</", tag, ">");
}

std::string card(std::string_view attributes, std::string_view title, std::string_view html,
                 std::string_view note) {
  return element("figure", attributes,
                 join(title.empty() ? "" : element("figcaption", "", escape(title)), html,
                      note.empty() ? "" : element("p", R"(class="note")", escape(note))));
}

std::string scrolling_table(std::string_view attributes, std::string_view rows) {
  return element("div", R"(class="scroll")", element("table", attributes, rows));
}

std::string html_of(const Report::Heading& heading) { return element("h2", "", escape(heading.text)); }

std::string html_of(const Report::Paragraph& paragraph) {
  return element("p", paragraph.warning ? R"(class="warning")" : "", escape(paragraph.text));
}

std::string html_of(const Report::Figures& figures) {
  std::string html;
  for (const auto& [label, value, note] : figures.items) {
    html += fmt::format(R"(<div><dt>{}</dt><dd class="value">{}</dd><dd>{}</dd></div>)", escape(label),
                        escape(value), escape(note));
  }
  return element("dl", "", html);
}

std::string html_of(const Report::Table& table) {
  const std::vector<bool> numeric = numeric_columns(table);
  const auto row_html = [&](std::string_view tag, const std::vector<std::string>& row) {
    std::string cells;
    for (std::size_t column = 0; column < row.size(); ++column) {
      cells += element(tag, numeric[column] ? R"(class="number")" : "", escape(row[column]));
    }
    return element("tr", "", cells);
  };
  std::string rows = row_html("th", table.columns);
  for (const auto& row : table.rows) rows += row_html("td", row);
  return card("", table.title, scrolling_table("", rows), table.note);
}

std::string html_of(const Report::Chart& chart) {
  return card(R"(class="chart")", chart.title, chart_html(chart), chart.note);
}

std::string html_of(const Report::Bars& bars) {
  double longest = 0;
  for (const Report::Bar& bar : bars.bars)
    longest = std::max({longest, bar.value + bar.spread, bar.mark.value_or(0)});
  const auto place = [&](double value) { return value > 0 ? 100 * value / longest : 0; };
  std::string html;
  for (const Report::Bar& bar : bars.bars) {
    std::string marks = fmt::format(R"(<b{} style="width:{:.1f}%"></b>)",
                                    bar.muted ? R"( class="muted")" : "", place(bar.value));
    if (bar.spread > 0) {
      const double low = place(bar.value - bar.spread);
      marks += fmt::format(R"(<u style="left:{:.1f}%;width:{:.1f}%"></u>)", low,
                           place(bar.value + bar.spread) - low);
    }
    if (bar.mark) marks += fmt::format(R"(<i style="left:{:.1f}%"></i>)", place(*bar.mark));
    html += join(element("span", "", escape(bar.name)), element("div", "", marks),
                 element("span", R"(class="number")", escape(bar.text)));
  }
  return card(R"(class="chart")", bars.title, element("div", R"(class="bars")", html), bars.note);
}

std::string html_of(const Report::Folded& folded) {
  return element("details", "",
                 element("summary", "", escape(folded.title)) + element("section", "", folded.fragment));
}

std::string heat_cell(double value, double row_sum) {
  const double share = value > 0 && std::isfinite(row_sum) ? value / row_sum : 0;
  if (share <= 0) return fmt::format(R"(<td class="zero">{:.10g}</td>)", value);
  // The root, and the floor of a tenth, keep a handful of errors visible beside thousands of hits.
  const double shade = 0.1 + 0.9 * std::sqrt(share);
  return fmt::format(R"(<td{} style="--share:{:.2f}" title="{:.2f}% of the row">{:.10g}</td>)",
                     shade > 0.7 ? R"( class="dark")" : "", shade, 100 * share, value);
}

std::string html_of(const Report::HeatMap& map) {
  const std::size_t width = map.columns.size();
  require(map.values.size() == map.rows.size() * width, "the heat map ", map.title, " has ",
          map.values.size(), " values for ", map.rows.size(), " rows of ", width);
  std::string names = element("th", R"(class="axis" scope="row")", escape(map.row_label));
  for (const std::string& name : map.columns) names += element("th", "", element("span", "", escape(name)));
  std::string rows = fmt::format(R"(<tr><th></th><th class="axis" colspan="{}">{}</th></tr><tr>{}</tr>)",
                                 width, escape(map.column_label), names);
  for (std::size_t row = 0; row < map.rows.size(); ++row) {
    const auto values = std::span(map.values).subspan(row * width, width);
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    std::string cells = element("th", R"(scope="row")", escape(map.rows[row]));
    for (const double value : values) cells += heat_cell(value, sum);
    rows += element("tr", "", cells);
  }
  return card("", map.title,
              scrolling_table(width > kMostLevelNames ? R"(class="heat upright")" : R"(class="heat")", rows),
              "Each cell is shaded by its share of its row.");
}

}  // namespace

std::string escape(std::string_view text) {
  std::string safe = replace_all(valid_utf8(text), "&", "&amp;");
  return replace_all(replace_all(replace_all(safe, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string to_fragment(std::span<const Report::Block> blocks) {
  std::string html;
  for (const Report::Block& block : blocks)
    html += std::visit([](const auto& content) { return html_of(content); }, block) + '\n';
  return html;
}

std::string to_html(const Report& report) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<main>
<header><h1>{0}</h1><p>{2}</p></header>
{3}</main>
</html>
)",
                     escape(report.title), kStyle, escape(report.subtitle), to_fragment(report.blocks));
}

}  // namespace weir::io
