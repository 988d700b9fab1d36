#pragma once

#include <string_view>

namespace weir::io {

/// The page's style sheet. Its series colours start from Okabe and Ito's, which colour-blind readers tell
/// apart.
inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2430; --soft: #5b6675; --rule: #e1e5ea;
  --accent: #0b6aa8; --warning: #b45309; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #11161d; --card: #1a212b; --ink: #e6eaf0; --soft: #9aa6b5; --rule: #2d3745; --accent: #5cb3ee; }
}
@media print { :root { --page: #fff; } figure { break-inside: avoid; } h2 { break-after: avoid; } }
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0; background: var(--page); color: var(--ink); font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 64rem; margin: auto; padding: 2.5rem 1rem 4rem; }
main, section { display: flex; flex-wrap: wrap; gap: 1rem; }
main > *, section > * { flex: 1 1 100%; min-width: 0; margin: 0; }
h1, h2, p, dd, li, figcaption, summary, .bars span { overflow-wrap: anywhere; }
h1 { margin: 0; font-size: clamp(1.5rem, 5vw, 2.1rem); line-height: 1.2; letter-spacing: -.02em; }
h2 { margin-top: 1.25rem; font-size: 1.25rem; }
header p { margin: .4rem 0 .5rem; color: var(--soft); }
figure, dl > div, .warning, summary { background: var(--card); border: 1px solid var(--rule); border-radius: .6rem;
  padding: 1rem; }
.warning { border-left: 4px solid var(--warning); padding-block: .7rem; }
.note { margin: .7rem 0 0; color: var(--soft); font-size: .8rem; line-height: 1.4; }
summary { padding-block: .5rem; cursor: pointer; }
details + details { margin-top: -.6rem; }
details[open] summary { font-weight: 600; }
section { padding-block: 1rem 2rem; }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: 1rem; }
dt, dd { margin: 0; color: var(--soft); font-size: .85rem; }
dd.value { color: var(--accent); font-size: 1.7rem; font-weight: 650; letter-spacing: -.02em; }
figcaption { margin-bottom: .6rem; font-weight: 600; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .4rem .6rem; text-align: left; }
th { color: var(--soft); font-weight: 500; vertical-align: bottom; }
td { border-top: 1px solid var(--rule); }
table:not(.heat) td:first-child { min-width: 7.5rem; }
.number { text-align: right; }
:not(th).number { white-space: nowrap; }
.heat { width: auto; margin: auto; border-collapse: separate; border-spacing: 2px; }
.heat th, .heat td { text-align: center; border: 0; }
.heat th[scope=row] { text-align: right; }
.heat tr:nth-child(n+3) th { vertical-align: middle; }
.heat td { min-width: 3.6rem; padding-block: .7rem; border-radius: .25rem; background: rgb(11 106 168 / var(--share)); }
.heat .dark { color: #fff; }
.heat .zero { color: var(--soft); background: var(--page); }
.heat .axis { color: var(--ink); font-weight: 600; }
.upright { font-size: .8rem; white-space: nowrap; }
.upright th, .upright td { min-width: 2.5rem; padding: .4rem .3rem; }
.upright span { display: inline-block; writing-mode: vertical-rl; transform: rotate(180deg); }
figure.chart { flex-basis: 22rem; }
.plot { display: block; width: 100%; max-width: 31rem; margin: auto; overflow: visible; }
.plot text { fill: var(--soft); font-size: 12px; text-anchor: middle; }
.plot .end { text-anchor: end; }
.plot .axis { stroke: var(--soft); }
.grid { stroke: var(--rule); }
.line { fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; }
.dashed .line { stroke-dasharray: 5 3; }
.shapes { fill: currentColor; }
.map .shapes { opacity: .8; }
.plot:has(g:hover) g:not(:hover) { opacity: .2; }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: .1rem .9rem; margin: .4rem 0 0; padding: 0;
  list-style: none; font-size: .8rem; }
.legend svg { width: 22px; height: 12px; margin-right: .3rem; }
.bars { display: grid; grid-template-columns: fit-content(45%) 1fr auto; gap: .3rem .7rem; align-items: center;
  font-size: .8rem; line-height: 1.25; font-variant-numeric: tabular-nums; }
.bars div { position: relative; height: .8rem; }
.bars div * { position: absolute; }
.bars b { height: 100%; background: #1f83c4; border-radius: 0 2px 2px 0; }
.bars .muted { background: #9aa3ae; }
.bars u { top: calc(50% - 1px); height: 2px; background: var(--ink); }
.bars i { top: -2px; bottom: -2px; width: 3px; margin-left: -1px; background: #e0711b; }
.c0 { color: #1f83c4; } .c1 { color: #e0711b; } .c2 { color: #12a078; } .c3 { color: #c262a0; }
.c4 { color: #c9a40c; } .c5 { color: #6d54c9; } .c6 { color: #c93434; } .c7 { color: #78828f; }
.c8 { color: #7fd0f0; } .c9 { color: #8a5426; } .c10 { color: #8ccb45; } .c11 { color: #f5a3b9; }
.c12 { color: #3d56a0; } .c13 { color: #6d7a1c; } .c14 { color: #a02a6e; } .c15 { color: #c7b299; }
@media (max-width: 30rem) {
  figure { padding: .75rem; }
  th, td { padding-inline: .4rem; }
  table { font-size: .8rem; }
  table:not(.heat) td:first-child { min-width: 5rem; }
  .heat td { min-width: 2.4rem; }
  .upright { border-spacing: 1px; font-size: .65rem; }
  .upright th, .upright td { min-width: 1.2rem; padding: .25rem .1rem; }
  .plot text { font-size: 14px; }
  .bars { grid-template-columns: fit-content(58%) 1fr auto; column-gap: .4rem; font-size: .72rem; }
}
)";

}  // namespace weir::io
