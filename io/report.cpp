#include "io/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "engine/error.h"
#include "io/report/html.h"
#include "io/text.h"

namespace weir::io {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2430; --soft: #5b6675; --rule: #e1e5ea;
  --accent: #0b6aa8; --warning: #b45309; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11161d; --card: #1a212b; --ink: #e6eaf0; --soft: #9aa6b5; --rule: #2d3745; --accent: #5cb3ee; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 64rem; margin: auto; padding: 2.5rem 1rem 4rem; display: flex; flex-wrap: wrap; gap: 1rem; }
main > * { flex: 1 1 100%; min-width: 0; margin: 0; }
h1, h2, p, dd, figcaption { overflow-wrap: anywhere; }
h1 { margin: 0; font-size: clamp(1.5rem, 5vw, 2.1rem); line-height: 1.2; letter-spacing: -.02em; }
h2 { margin-top: 1.25rem; font-size: 1.25rem; }
header p { margin: .4rem 0 .5rem; color: var(--soft); }
figure, dl > div, .warning { background: var(--card); border: 1px solid var(--rule); border-radius: .6rem; padding: 1rem; }
.warning { border-left: 4px solid var(--warning); padding-block: .7rem; }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: 1rem; }
dt, dd { margin: 0; color: var(--soft); font-size: .85rem; }
dd.value { color: var(--accent); font-size: 1.7rem; font-weight: 650; letter-spacing: -.02em; }
figcaption { margin-bottom: .6rem; font-weight: 600; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .4rem .6rem; text-align: left; }
th { color: var(--soft); font-weight: 500; }
td { border-top: 1px solid var(--rule); }
.number { text-align: right; white-space: nowrap; }
.heat { width: auto; margin: auto; border-collapse: separate; border-spacing: 2px; }
.heat th, .heat td { text-align: center; border: 0; }
.heat th[scope=row] { text-align: right; }
.heat td { min-width: 3.6rem; padding-block: .7rem; border-radius: .25rem; background: rgb(11 106 168 / var(--share)); }
.heat .dark { color: #fff; }
.heat .zero { color: var(--soft); background: var(--page); }
.heat .axis { color: var(--ink); font-weight: 600; }
figure.chart { flex-basis: 22rem; }
svg { display: block; width: 100%; max-width: 36rem; margin: auto; }
svg text { fill: var(--soft); font-size: 12px; text-anchor: middle; }
svg .end { text-anchor: end; }
svg circle { fill: currentColor; }
.grid { stroke: var(--rule); }
.line { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
.dashed .line { stroke-dasharray: 5 4; }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: .2rem 1rem; margin: .4rem 0 0; padding: 0;
  list-style: none; font-size: .85rem; }
.legend i { display: inline-block; width: 1.1rem; margin-right: .4rem; border-top: 3px solid; vertical-align: middle; }
.legend .dashed { border-top-style: dotted; }
.c0 { color: #1f83c4; } .c1 { color: #e0711b; } .c2 { color: #12a078; }
.c3 { color: #c262a0; } .c4 { color: #b99a12; } .c5 { color: #7d8794; }
)";

std::string element(std::string_view tag, std::string_view attributes, std::string_view html) {
  return join("<", tag, attributes.empty() ? "" : " ", attributes, ">", html, "</", tag, ">");
}

std::string card(std::string_view attributes, std::string_view title, std::string_view html) {
  return element("figure", attributes,
                 join(title.empty() ? "" : element("figcaption", "", escape(title)), html));
}

std::string table_card(std::string_view attributes, std::string_view title, std::string_view rows) {
  return card("", title, element("div", R"(class="scroll")", element("table", attributes, rows)));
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
  std::vector<bool> numeric(table.columns.size(), true);
  for (const auto& row : table.rows) {
    require(row.size() == table.columns.size(), "the table ", table.title, " has ", table.columns.size(),
            " columns, but a row of ", row.size());
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (row[column].find_first_not_of("0123456789+-.,%e sx") != std::string::npos) numeric[column] = false;
    }
  }
  const auto row_html = [&](std::string_view tag, const std::vector<std::string>& row) {
    std::string cells;
    for (std::size_t column = 0; column < row.size(); ++column) {
      cells += element(tag, numeric[column] ? R"(class="number")" : "", escape(row[column]));
    }
    return element("tr", "", cells);
  };
  std::string rows = row_html("th", table.columns);
  for (const auto& row : table.rows) rows += row_html("td", row);
  return table_card("", table.title, rows);
}

std::string html_of(const Report::Chart& chart) {
  return card(R"(class="chart")", chart.title, chart_html(chart));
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
  for (const std::string& name : map.columns) names += element("th", "", escape(name));
  std::string rows = fmt::format(R"(<tr><th></th><th class="axis" colspan="{}">{}</th></tr><tr>{}</tr>)",
                                 width, escape(map.column_label), names);
  for (std::size_t row = 0; row < map.rows.size(); ++row) {
    const auto values = std::span(map.values).subspan(row * width, width);
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    std::string cells = element("th", R"(scope="row")", escape(map.rows[row]));
    for (const double value : values) cells += heat_cell(value, sum);
    rows += element("tr", "", cells);
  }
  return table_card(R"(class="heat")", map.title, rows);
}

}  // namespace

std::string escape(std::string_view text) {
  std::string safe = replace_all(valid_utf8(text), "&", "&amp;");
  return replace_all(replace_all(replace_all(safe, "<", "&lt;"), ">", "&gt;"), "\"", "&quot;");
}

std::string to_html(const Report& report) {
  std::string blocks;
  for (const Report::Block& block : report.blocks) {
    blocks += std::visit([](const auto& content) { return html_of(content); }, block) + '\n';
  }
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
                     escape(report.title), kStyle, escape(report.subtitle), blocks);
}

}  // namespace weir::io
