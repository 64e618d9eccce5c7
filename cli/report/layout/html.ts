// The report as one page, which needs no network and no JavaScript.
import { createHash } from 'node:crypto';
import type { Report } from '../report.js';
import { type Chart, leverChart, nodeChart, teamChart } from './charts.js';
import { counted, number, roughlyMonthly } from './figures.js';
import { Markup, markup } from './markup.js';
import { type Cell, describeRest, type Section, sectionsOf, type Table } from './sections.js';
import { SORT_SCRIPT } from './sort-script.js';
import { CHART_WIDTHS, MOST_PRINTED_ROWS, STYLE } from './style.js';
import { describePrices, GAPS_TITLE, gapsOf, type Headline, headlinesOf } from './wording.js';

const MOST_OPEN_ITEMS = 8;
/** A longer table may scroll, and some systems hide the bar that would say so. */
const MOST_UNCOUNTED_ROWS = 8;

/** The browser may fetch nothing, and run only the script that sorts. The charts have inline styles. */
const CONTENT_POLICY = [
  "default-src 'none'",
  "style-src 'unsafe-inline'",
  `script-src 'sha256-${createHash('sha256').update(SORT_SCRIPT).digest('base64')}'`,
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

export function reportHtml(report: Report): string {
  const sections = sectionsOf(report);
  const time = report.generatedAt.replace(/T(\d\d:\d\d).*Z$/, ' $1 UTC');
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${CONTENT_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Cluster report, ${time}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header><h1>Cluster report</h1><p>${time}</p></header>
<main>
<div class="cards">${headlinesOf(report, roughlyMonthly).map(headlineCard)}</div>
${gapsCard(gapsOf(report))}
${chartCards([teamChart(report), leverChart(report)])}
<p class="basis">${describePrices(report)}</p>
<nav aria-label="Sections">${sections.map(({ id, title }) => markup`<a href="#${id}">${title}</a>`)}</nav>
${sections.map((section) => sectionOf(section, section.id === 'nodes' ? nodeChart(report) : undefined))}
</main>
<footer>Made by <code>banister report</code>, which only reads.</footer>
<script>${new Markup(SORT_SCRIPT)}</script>
</body>
</html>
`.source;
}

function headlineCard({ title, lead, verdict, sentences, tone }: Headline): Markup {
  return markup`<div class="card headline ${tone}"><h2>${title}</h2>
<p class="large"><strong>${lead?.figure ?? verdict}</strong> <span>${lead?.unit}</span></p>
${sentences.map((sentence) => markup`<p>${sentence}</p>`)}</div>`;
}

function gapsCard(gaps: string[]): Markup | false {
  const items = gaps.map((gap) => markup`<li>${gap}</li>`);
  return gaps.length > 0 && markup`<div class="card gaps"><h2>${GAPS_TITLE}</h2><ul>${items}</ul></div>`;
}

function chartCards(charts: (Chart | undefined)[]): Markup | false {
  const cards = charts.flatMap((chart) => {
    if (!chart) return [];
    const drawings = Object.entries(CHART_WIDTHS).map(
      ([size, width]) => markup`<div class="${size}">${chart.draw(width)}</div>`,
    );
    return markup`<figure class="card"><figcaption>${chart.title}</figcaption>
<div class="chart" role="img" aria-label="${chart.description}">${drawings}</div></figure>`;
  });
  return cards.length > 0 && markup`<div class="cards charts">${cards}</div>`;
}

function sectionOf({ id, title, paragraphs, tables, yaml }: Section, chart: Chart | undefined): Markup {
  return markup`<section id="${id}"><h2>${title}</h2>
${paragraphs.map((paragraph) => markup`<p>${paragraph}</p>`)}
${chartCards([chart])}${tables.map(tableOf)}${yaml && markup`<pre>${yaml}</pre>`}</section>
`;
}

function tableOf({ title, columns, rows, isDetail }: Table): Markup {
  const headings = columns.map(
    ({ heading, holds }) => markup`<th scope="col" class="${holds}">${heading}</th>`,
  );
  const body = rows.map(
    (row) =>
      markup`<tr>${row.map((cell, column) => cellOf(cell, columns[column]?.holds === 'prose'))}</tr>\n`,
  );
  const unprinted = rows.length - MOST_PRINTED_ROWS;
  // The tab stop lets a keyboard scroll the rows.
  const grid = markup`<div class="rows" tabindex="0" role="group" aria-label="${title}">
<table aria-label="${title}"><thead><tr>${headings}</tr></thead><tbody>${body}</tbody></table></div>
${unprinted > 0 && markup`<p class="rest">${describeRest(unprinted, 'the HTML file')}</p>`}`;
  const count = markup` <span class="count">${counted(rows.length, 'row')}</span>`;
  return isDetail
    ? markup`<details class="table"><summary>${title}${count}</summary>${grid}</details>`
    : markup`<div class="table"><h3>${title}${rows.length > MOST_UNCOUNTED_ROWS && count}</h3>${grid}</div>`;
}

function cellOf(cell: Cell, isProse: boolean): Markup {
  if (Array.isArray(cell)) {
    const rest = cell.slice(MOST_OPEN_ITEMS);
    const folded = markup`<details><summary>and ${number(rest.length)} more</summary>${rest.join(', ')}</details>`;
    return markup`<td class="prose">${cell.slice(0, MOST_OPEN_ITEMS).join(', ')}${rest.length > 0 && folded}</td>`;
  }
  if (typeof cell !== 'string')
    return markup`<td class="figure" data-value="${cell.value}">${cell.text}</td>`;
  return isProse ? markup`<td class="prose">${cell}</td>` : markup`<td><span>${cell}</span></td>`;
}
