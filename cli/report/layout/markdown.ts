// The report as an issue or a comment. The headlines are on top, and long tables are cut short.
import { markdownText } from '../../markdown.js';
import { printable } from '../../terminal.js';
import type { Report } from '../report.js';
import { cellText, describeRest, sectionsOf, type Table } from './sections.js';
import { GAPS_TITLE, gapsOf, headlinesOf, headlineText } from './wording.js';

const MOST_ROWS = 15;
const MOST_ITEMS = 5;

export function reportMarkdown(report: Report): string {
  const gaps = gapsOf(report).map((gap) => `- ${markdownText(gap)}`);
  const blocks = [
    '# Cluster report',
    headlinesOf(report)
      .map((headline) => `- **${headline.title}:** ${markdownText(headlineText(headline))}`)
      .join('\n'),
    ...(gaps.length > 0 ? [`**${GAPS_TITLE}**`, gaps.join('\n')] : []),
    ...sectionsOf(report).flatMap(({ title, paragraphs, tables, yaml }) => [
      `## ${title}`,
      ...paragraphs.map(markdownText),
      ...tables.flatMap(tableBlocks),
      ...(yaml ? [fenced(yaml)] : []),
    ]),
    `Made by \`banister report\` at ${markdownText(report.generatedAt)}.`,
  ];
  return `${blocks.join('\n\n')}\n`;
}

function tableBlocks({ title, columns, rows, isDetail }: Table): string[] {
  const grid = [
    columns.map(({ heading }) => heading),
    columns.map(({ holds }) => (holds === 'figure' ? '---:' : '---')),
    ...rows.slice(0, MOST_ROWS).map((row) => row.map((cell) => markdownText(cellText(cell, MOST_ITEMS)))),
  ];
  const blocks = [
    grid.map((row) => `| ${row.join(' | ')} |`).join('\n'),
    ...(rows.length > MOST_ROWS ? [describeRest(rows.length - MOST_ROWS, '`-o html`')] : []),
  ];
  return isDetail
    ? [`<details><summary>${title}</summary>`, ...blocks, '</details>']
    : [`**${title}**`, ...blocks];
}

/** The fence is longer than any run of backticks inside it. */
function fenced(yaml: string): string {
  const fence = `${(yaml.match(/`{3,}/g) ?? []).sort().at(-1) ?? '``'}\``;
  return [`${fence}yaml`, ...yaml.trimEnd().split('\n').map(printable), fence].join('\n');
}
