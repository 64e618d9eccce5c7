import { expect, test } from '@jest/globals';
import { leverChart, nodeChart, teamChart } from './charts.js';
import { CHART_WIDTHS } from './style.js';
import { fullReport, savingsOf } from './testing/reports.js';

const REPORT = fullReport();

function namesDrawn(names) {
  const nodes = names.map((name) => ({ ...REPORT.nodes[1], name }));
  const { source } = nodeChart({ ...REPORT, nodes }).draw(CHART_WIDTHS.narrow);
  return source.match(/(?<=>)[^<]+(?<!%)(?=<\/text>)/g);
}

test('the teams are drawn with the idle share', () => {
  expect(teamChart(fullReport({ teams: 1 })).description).toBe('team-0: $4,380, (idle): $2,920');
});

test('the waterfall has a bill before arm64 and one after it, and shows a rise', () => {
  const savings = savingsOf(10, { repack: 8, unblock: 8, rightsize: 9, arm64: 7 });
  expect(leverChart({ ...REPORT, savings }).description.split(', ')).toEqual([
    'Bill today: $7,300',
    'Repack: −$1,460',
    'Clear blockers: no change',
    'Right-size: +$730',
    'Bill after: $6,570',
    'arm64 (needs images): −$1,460',
    'Bill with arm64: $5,110',
  ]);
});

test('the names of the levers are whole on a phone', () => {
  expect(leverChart(REPORT).draw(CHART_WIDTHS.narrow).source).toContain('>arm64 (needs images)<');
});

test.each([
  [
    ['ip-10-0-0-1.ec2.internal', 'ip-10-0-0-2.eu-west-1.compute.internal'],
    ['ip-10-0-0-1', 'ip-10-0-0-2'],
  ],
  [
    ['web-1.c.shop.internal', 'web-2'],
    ['web-1', 'web-2'],
  ],
  [
    ['web.a.internal', 'web.b.internal'],
    ['web.a.internal', 'web.b.internal'],
  ],
  [
    ['10.0.1.5', '10.0.1.6'],
    ['10.0.1.5', '10.0.1.6'],
  ],
  [
    ['gke-production-default-pool-1a2b3c4d-k7fq', 'gke-production-default-pool-1a2b3c4d-x2lp'],
    ['gke-produc…3c4d-k7fq', 'gke-produc…3c4d-x2lp'],
  ],
])('the nodes %j can be told apart on a phone', (names, drawn) => {
  expect(namesDrawn(names)).toEqual(drawn);
});

test('2,000 nodes are one outline', () => {
  const chart = nodeChart(fullReport({ nodes: 2000 }));
  expect(chart.description).toMatch(/^2,001 nodes, the fullest first\. Under half full: 737 nodes\.$/);
  expect(chart.draw(CHART_WIDTHS.full).source.match(/<path/g).length).toBeLessThan(20);
});
