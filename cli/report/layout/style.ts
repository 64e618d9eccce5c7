/** Paper cannot scroll, so a longer table is cut there, and says so. */
export const MOST_PRINTED_ROWS = 40;

/** In pixels. A chart is drawn at each, and the page shows the widest that fits. */
export const CHART_WIDTHS = { narrow: 320, wide: 520, full: 1080 };

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --text: #1a2230; --muted: #566173; --line: #e1e5eb; --head: #f0f2f6;
  --used: #3566c9; --idle: #9aa4b4; --good: #13795b; --maybe: #86c5ae; --bad: #bd3a2b;
  --warning: #fff6e0; --warning-line: #c98a00;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0f131a; --card: #181e28; --text: #e5e9f0; --muted: #9da8ba; --line: #2c3544; --head: #202836;
    --used: #6c9bf2; --idle: #667287; --good: #4cc79c; --maybe: #2c7059; --bad: #f58676;
    --warning: #2b2412; --warning-line: #d9a227;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 1180px; margin: 0 auto; padding: 28px 24px 48px; background: var(--page); color: var(--text);
  font: 15px/1.5 -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif; overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
}
h1, h2, h3, p, ul, figure { margin: 0; }
h1 { font-size: 26px; letter-spacing: -0.02em; }
h2 { font-size: 20px; letter-spacing: -0.01em; }
h3, summary, figcaption { font-size: 15px; font-weight: 600; }
a { color: var(--used); }
:focus-visible { outline: 2px solid var(--used); outline-offset: -2px; }
header { display: flex; flex-wrap: wrap; gap: 0 24px; align-items: baseline; justify-content: space-between; }
header p, footer, section > p, .count { color: var(--muted); }
.count { font-weight: 400; margin-left: 6px; }
.basis { margin-top: 10px; font-size: 13px; color: var(--muted); }
nav { display: flex; flex-wrap: wrap; gap: 6px 20px; margin-top: 20px; font-size: 14px; }
section, footer { margin-top: 36px; }
section > p { max-width: 90ch; margin-top: 6px; }

.cards { display: grid; gap: 16px; margin-top: 16px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 220px), 1fr)); }
.cards.charts { grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr)); }
.card, .table, pre { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.card { padding: 16px 18px; }
.headline h2 { font-size: 13px; letter-spacing: 0.05em; text-transform: uppercase; color: var(--muted); }
.headline p { font-size: 14px; }
.headline .large { margin-bottom: 6px; color: var(--muted); }
.large strong { font-size: 34px; line-height: 1.3; letter-spacing: -0.02em; color: var(--text); }
.large span { white-space: nowrap; }
.good strong { color: var(--good); }
.bad strong { color: var(--bad); }
.gaps { margin-top: 16px; background: var(--warning); border-color: var(--warning-line); font-size: 14px; }
.gaps h2 { font-size: 15px; }
.gaps ul { padding-left: 20px; }

.chart { container-type: inline-size; margin-top: 10px; }
.chart svg { display: block; width: 100%; height: auto; overflow: visible; }
.chart .narrow svg { max-width: ${CHART_WIDTHS.narrow * 1.2}px; }
.chart .wide svg { max-width: ${CHART_WIDTHS.wide * 1.25}px; }
.chart .wide, .chart .full { display: none; }
@container (min-width: ${CHART_WIDTHS.wide * 0.88}px) { .chart .narrow { display: none; } .chart .wide { display: block; } }
@container (min-width: ${CHART_WIDTHS.full * 0.88}px) { .chart .wide { display: none; } .chart .full { display: block; } }

.table { margin-top: 12px; overflow: hidden; }
.table h3, summary { padding: 10px 14px; }
summary { cursor: pointer; }
details.table + details.table { margin-top: 6px; }
.rows { max-height: 34rem; overflow: auto; }
table { width: 100%; border-collapse: separate; border-spacing: 0; font-size: 13.5px; }
th, td { padding: 6px 8px; border-top: 1px solid var(--line); text-align: left; vertical-align: top; }
tr > :first-child { padding-left: 14px; }
tr > :last-child { padding-right: 14px; }
th { position: sticky; top: 0; background: var(--head); color: var(--muted); font-weight: 600; vertical-align: bottom; overflow-wrap: normal; }
td span { display: block; width: max-content; max-width: min(32ch, 45vw); }
td.prose { min-width: 26ch; }
td summary { padding: 0; font: inherit; color: var(--used); }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
td.figure { white-space: nowrap; }
.figure + :not(.figure) { padding-left: 20px; }
th button { padding: 0; border: 0; background: none; color: inherit; font: inherit; text-align: inherit; cursor: pointer; }
th button:focus-visible { outline-offset: 2px; }
th button::after { content: '\\a0↕' / ''; opacity: 0.5; }
th[aria-sort] { color: var(--text); }
th[aria-sort='ascending'] button::after { content: '\\a0↑' / ''; opacity: 1; }
th[aria-sort='descending'] button::after { content: '\\a0↓' / ''; opacity: 1; }
pre { margin: 12px 0 0; padding: 14px; font-size: 13px; white-space: pre-wrap; }
.rest { display: none; padding: 6px 14px; color: var(--muted); }
footer { font-size: 13px; }

@media screen and (max-width: 560px) {
  body { padding: 16px 12px 32px; }
  .cards { gap: 10px; margin-top: 10px; }
  .card { padding: 12px 14px; }
  .large strong { font-size: 28px; }
  /* Prose lies out of sight here. If it were narrow, the rows in sight would be tall and empty. */
  td.prose { min-width: 84vw; }
}
@media print {
  :root { color-scheme: light; --page: #fff; print-color-adjust: exact; }
  body { max-width: none; padding: 0 1px; font-size: 12px; }
  nav, th button::after { display: none; }
  section { margin-top: 20px; }
  .cards { gap: 8px; grid-template-columns: repeat(3, 1fr); }
  .cards.charts { grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); }
  .card { padding: 10px 12px; }
  .headline p, .gaps, h3, summary, figcaption { font-size: 12px; }
  .large strong { font-size: 24px; }
  .chart .wide svg { max-width: ${CHART_WIDTHS.wide}px; }
  .card, tr { break-inside: avoid; }
  h2, h3, summary, section > p:has(+ :not(p)) { break-after: avoid; }
  .table { border: 0; border-radius: 0; overflow: visible; }
  .table h3, summary { padding: 4px 0; list-style: none; }
  .table::details-content { content-visibility: visible; }
  .rows { max-height: none; overflow: visible; }
  table, pre { font-size: 9.5px; }
  th { position: static; }
  /* Chromium leaves a button blank in a heading that it repeats on the next page. */
  th button { display: contents; }
  th, td, tr > :first-child, tr > :last-child { padding: 3px 4px; }
  td span { width: auto; min-width: 10ch; max-width: none; }
  td.prose { min-width: 16ch; }
  td summary { font-size: inherit; }
  tbody tr:nth-child(n + ${MOST_PRINTED_ROWS + 1}) { display: none; }
  .rest { display: block; }
}
`;
