// The page's charts, drawn ahead of time as SVG. Their colours are the page's variables, so they follow its theme.
import { BarChart, type BarSeriesOption, LineChart, type LineSeriesOption } from 'echarts/charts';
import { GridComponent, type GridComponentOption } from 'echarts/components';
import { type ComposeOption, init, use } from 'echarts/core';
import { SVGRenderer } from 'echarts/renderers';
import stringWidth from 'string-width';
import { printable } from '../../terminal.js';
import type { Report } from '../report.js';
import { counted, isNothing, percent, roughlyMonthly } from './figures.js';
import { Markup } from './markup.js';
import { dearestTeams, LEVERS } from './wording.js';

use([BarChart, LineChart, GridComponent, SVGRenderer]);

type Option = ComposeOption<BarSeriesOption | LineSeriesOption | GridComponentOption>;

export interface Chart {
  title: string;
  /** For a reader who cannot see it. */
  description: string;
  /** Text would shrink with a scaled drawing, so each width has its own. */
  draw(width: number): Markup;
}

interface Bar {
  name: string;
  from?: number;
  length: number;
  label: string;
  colour: 'used' | 'idle' | 'good' | 'maybe' | 'bad';
}

const MOST_TEAMS = 8;
const MOST_NAMED_NODES = 16;
/** In pixels, of a usual name. */
const LETTER_WIDTH = 7;
const TEXT = { color: 'var(--text)', fontSize: 13, fontFamily: 'Helvetica, Arial, sans-serif' };

export function teamChart(report: Report): Chart | undefined {
  if (isNothing(report.pricePerHour)) return undefined;
  const bar = (name: string, length: number, colour: Bar['colour']): Bar => ({
    ...{ name, length, colour },
    label: roughlyMonthly(length),
  });
  return barChart('Cost by team, a month', [
    ...dearestTeams(report, MOST_TEAMS).map(({ name, pricePerHour }) => bar(name, pricePerHour, 'used')),
    bar('(idle)', report.idlePerHour, 'idle'),
  ]);
}

export function leverChart({ pricePerHour: today, savings }: Report): Chart | undefined {
  if (savings.length === 0 || isNothing(today)) return undefined;
  const bill = (name: string, length: number): Bar => ({
    ...{ name, length, colour: 'used' },
    label: roughlyMonthly(length),
  });
  const bars = savings.flatMap(({ lever, pricePerHour, savingPerHour: saved }, index): Bar[] => {
    const step: Bar = {
      name: LEVERS[lever].name,
      from: Math.min(pricePerHour, pricePerHour + saved),
      length: Math.abs(saved),
      label: isNothing(saved) ? 'no change' : `${saved > 0 ? '−' : '+'}${roughlyMonthly(Math.abs(saved))}`,
      colour: saved < 0 ? 'bad' : lever === 'arm64' ? 'maybe' : 'good',
    };
    if (lever === 'arm64') return [step, bill('Bill with arm64', pricePerHour)];
    // The headline's saving ends before arm64.
    return (savings[index + 1]?.lever ?? 'arm64') === 'arm64'
      ? [step, bill('Bill after', pricePerHour)]
      : [step];
  });
  return barChart('The bill, lever by lever', [bill('Bill today', today), ...bars]);
}

function withoutPrivateDomain(nodeName: string): string {
  return nodeName.endsWith('.internal') ? nodeName.slice(0, nodeName.indexOf('.')) : nodeName;
}

export function nodeChart({ nodes }: Report): Chart | undefined {
  if (nodes.length === 0) return undefined;
  const sorted = nodes.toSorted((a, b) => b.requested.full - a.requested.full);
  const title = 'How full each node is';
  if (nodes.length <= MOST_NAMED_NODES) {
    const hostsDiffer = new Set(nodes.map(({ name }) => withoutPrivateDomain(name))).size === nodes.length;
    const bars = sorted.map(({ name, requested: { full } }): Bar => ({
      name: hostsDiffer ? withoutPrivateDomain(name) : name,
      ...{ length: full, label: percent(full), colour: 'used' },
    }));
    return barChart(title, bars, 1);
  }
  const shares = sorted.map(({ requested }) => requested.full);
  const underHalf = counted(shares.filter((share) => share < 0.5).length, 'node');
  const axis = `${counted(nodes.length, 'node')}, the fullest first`;
  const option: Option = {
    grid: { left: 44, right: 8, top: 12, bottom: 32 },
    xAxis: {
      ...{ type: 'value', max: nodes.length, name: axis, nameLocation: 'middle', nameGap: 12 },
      ...{ nameTextStyle: TEXT, axisLabel: { show: false }, splitLine: { show: false } },
      ...{ axisTick: { show: false }, axisLine: { show: false } },
    },
    yAxis: {
      ...{ type: 'value', max: 1, interval: 0.25, axisLine: { show: false }, axisTick: { show: false } },
      axisLabel: { ...TEXT, formatter: (share: number) => percent(share) },
      splitLine: { lineStyle: { color: 'var(--line)' } },
    },
    // One outline with a step for each node, since 2,000 bars would each be thinner than a pixel.
    series: {
      ...{ type: 'line', step: 'end', symbol: 'none', silent: true, lineStyle: { width: 0 } },
      areaStyle: { color: 'var(--used)', opacity: 0.9 },
      data: [...shares, shares.at(-1) ?? 0].map((share, index) => [index, Math.min(1, share)]),
    },
  };
  return {
    title,
    description: `${axis}. Under half full: ${underHalf}.`,
    draw: (width) => drawn(option, width, 240),
  };
}

/** With `whole`, each bar lies on a track of that length. */
function barChart(title: string, bars: Bar[], whole?: number): Chart {
  const labelRoom = 12 + 8 * Math.max(...bars.map(({ label }) => label.length));
  // No font is at hand to measure with. These widths are generous.
  const widestName = 9 * Math.max(...bars.map(({ name }) => stringWidth(name))) + 8;
  const optionFor = (nameRoom: number): Option => ({
    grid: { left: nameRoom + 10, right: labelRoom, top: 0, bottom: 0, outerBoundsMode: 'none' },
    xAxis: {
      ...{ type: 'value', show: false, min: 0 },
      max: Math.max(whole ?? 0, ...bars.map(({ from = 0, length }) => from + length)),
    },
    yAxis: {
      ...{ type: 'category', inverse: true, axisLine: { show: false }, axisTick: { show: false } },
      // Names come through a function, so that no part of one is read as a template.
      data: bars.map((_, index) => String(index)),
      axisLabel: {
        ...{ ...TEXT, interval: 0, width: nameRoom, overflow: 'truncate', ellipsis: '…' },
        formatter: (index: string) =>
          shortened(printable(bars[Number(index)]?.name ?? ''), Math.floor(nameRoom / LETTER_WIDTH)),
      },
    },
    series: [
      {
        ...{ type: 'bar', stack: 'bar', silent: true, itemStyle: { color: 'none' } },
        ...{
          showBackground: whole !== undefined,
          backgroundStyle: { color: 'var(--line)', borderRadius: 3 },
        },
        data: bars.map(({ from = 0 }) => from),
      },
      {
        ...{ type: 'bar', stack: 'bar', silent: true, barWidth: 18 },
        data: bars.map(({ length, label, colour }) => ({
          value: length,
          itemStyle: { color: `var(--${colour})`, borderRadius: 3 },
          label: { ...TEXT, show: true, position: 'right', formatter: () => label },
        })),
      },
    ],
  });
  return {
    title,
    description: bars.map(({ name, label }) => `${name}: ${label}`).join(', '),
    draw: (width) => drawn(optionFor(Math.min(widestName, 0.45 * width)), width, 28 * bars.length),
  };
}

/** Loses the middle, since the names of nodes differ at their ends. */
function shortened(name: string, most: number): string {
  const letters = [...name];
  if (letters.length <= most) return name;
  const head = Math.floor(most / 2);
  return [...letters.slice(0, head), '…', ...letters.slice(head + 1 - most)].join('');
}

function drawn(option: Option, width: number, height: number): Markup {
  const chart = init(null, null, { renderer: 'svg', ssr: true, width, height });
  chart.setOption({ ...option, animation: false });
  const svg = chart.renderToSVGString();
  // Its timer would keep the process alive.
  chart.dispose();
  return new Markup(svg);
}
