// The report on one screen of a terminal, whatever the size of the cluster.
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { sum } from '../../../policies/model/collections.js';
import { printable } from '../../terminal.js';
import type { Report } from '../report.js';
import { counted, monthly, percent } from './figures.js';
import {
  assumedPoolGist,
  billHeadline,
  dearestTeams,
  describeGuardrails,
  describePrices,
  describeRightsizing,
  gapsOf,
  type Headline,
  headlineText,
  LEVERS,
  riskHeadline,
  savingHeadline,
} from './wording.js';

const COLUMNS = 80;
/** The shell's prompt takes the twenty-fourth. */
const ROWS = 23;
const MOST_TEAMS = 5;
const MOST_GAPS = 4;
const FOOTER = 'Use -o html, -o markdown or -o json for the rest, and for what this assumes.';

/** Lines that may be cut short, down to the first `least`. */
interface Paragraph {
  lines: string[];
  least: number;
}

export function reportText(report: Report): string {
  const { assumedNodePools: pool } = report;
  const headline = (one: Headline, least: number): Paragraph =>
    paragraph(`${one.title}: ${headlineText(one)}`, least);
  const grid = sideBySide(report);
  const gap = { lines: [''], least: 0 };
  const paragraphs = [
    headline(billHeadline(report), 2),
    headline(savingHeadline(report), 2),
    ...(grid.length > 0 ? [gap, { lines: grid, least: grid.length }] : []),
    gap,
    headline(riskHeadline(report), 1),
    paragraph(`Guardrails: ${describeGuardrails(report)}`),
    paragraph(`Right-sizing: ${describeRightsizing(report)}`, 2),
    ...(pool ? [paragraph(`NodePool assumed (in full with -o markdown): ${assumedPoolGist(pool)}.`)] : []),
    ...warningsOf(report).map((warning) => paragraph(warning)),
    gap,
    paragraph(describePrices(report)),
    paragraph(FOOTER),
  ];
  return `${fitted(paragraphs).join('\n')}\n`;
}

function warningsOf(report: Report): string[] {
  const all = gapsOf(report).map((gap) => `Warning: ${gap}`);
  if (all.length <= MOST_GAPS) return all;
  const rest = counted(all.length - MOST_GAPS + 1, 'more warning');
  return [...all.slice(0, MOST_GAPS - 1), `And ${rest}: -o markdown has all.`];
}

function paragraph(text: string, least = 1): Paragraph {
  const [first = '', ...rest] = wrapped(printable(text), COLUMNS);
  const tail = rest.length > 0 ? wrapped(printable(text).normalize().slice(first.length), COLUMNS - 2) : [];
  // A break can put a command for a CI log at the start of a line.
  const lines = [first, ...tail.map((line) => clipped(printable(`  ${line}`), COLUMNS))];
  return { lines, least: Math.min(least, lines.length) };
}

/** Spare rows go round the paragraphs that want more, one at a time, and only then to blank lines. */
function fitted(paragraphs: Paragraph[]): string[] {
  const shares = paragraphs.map(({ lines, least }) => ({ lines, rows: least, isBlank: least === 0 }));
  for (let spare = ROWS - sum(shares, ({ rows }) => rows); spare > 0; spare--) {
    const [next] = shares
      .filter(({ lines, rows }) => rows < lines.length)
      .sort((a, b) => Number(a.isBlank) - Number(b.isBlank) || a.rows - b.rows);
    if (next) next.rows++;
  }
  return shares.flatMap(({ lines, rows }) =>
    lines
      .slice(0, rows)
      .map((line, row) => (row === rows - 1 && rows < lines.length ? cutShort(line, COLUMNS) : line)),
  );
}

/** Teams on the left and levers on the right. Team names get the width that the figures leave. */
function sideBySide(report: Report): string[] {
  const teams = dearestTeams(report, MOST_TEAMS).map(({ name, pricePerHour }) => [
    printable(name),
    monthly(pricePerHour),
    percent(pricePerHour, report.pricePerHour),
  ]);
  const levers = report.savings.map(({ lever, savingPerHour, pricePerHour }) => [
    LEVERS[lever].name,
    monthly(savingPerHour),
    monthly(pricePerHour),
  ]);
  const right = aligned(['LEVER', 'SAVES', 'BILL AFTER'], levers, COLUMNS);
  const left = aligned(['TEAM', 'A MONTH', ''], teams, COLUMNS - 3 - stringWidth(right[0] ?? ''));
  const indent = left[0] ? stringWidth(left[0]) + 3 : 0;
  return Array.from({ length: Math.max(left.length, right.length) }, (_, row) =>
    clipped((padded(left[row] ?? '', indent) + (right[row] ?? '')).trimEnd(), COLUMNS),
  );
}

/** A column of names, and then columns of figures. */
function aligned(headings: string[], body: string[][], width: number): string[] {
  if (body.length === 0) return [];
  const rows = [headings, ...body];
  const [widest = 0, ...widths] = headings.map((_, column) =>
    Math.max(...rows.map((row) => stringWidth(row[column] ?? ''))),
  );
  const room = Math.max(4, Math.min(widest, width - sum(widths, (one) => one + 1) - 1));
  return rows.map(([name = '', ...figures]) =>
    [
      padded(clipped(name, room), room + 1),
      ...figures.map((figure, column) => figure.padStart(widths[column] ?? 0)),
    ].join(' '),
  );
}

function wrapped(text: string, width: number): string[] {
  return wrapAnsi(text, width, { hard: true }).split('\n');
}

function cutShort(text: string, width: number): string {
  return `${wrapAnsi(text, width - 1, { hard: true, wordWrap: false, trim: false }).split('\n')[0]}…`;
}

function clipped(text: string, width: number): string {
  return stringWidth(text) > width ? cutShort(text, width) : text;
}

function padded(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - stringWidth(text)));
}
