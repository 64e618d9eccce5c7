import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { dualPrices } from './simplex.js';

type Row = [cpu: number, memory: number, cost: number];

const pricesOf = (demand: number[], rows: Row[]) => dualPrices(demand, rows.flat());
const worthOf = ([cpu, memory]: number[], prices: number[]) => cpu! * prices[0]! + memory! * prices[1]!;

/** With two resources, the cheapest cover needs at most two kinds of node. This tries every pair. */
function cheapestCover([cpu, memory]: [number, number], rows: Row[]): number {
  const costs = rows.map((row) => Math.max(cpu / row[0], memory / row[1]) * row[2]);
  for (const a of rows) {
    for (const b of rows) {
      const determinant = a[0] * b[1] - a[1] * b[0];
      const ofA = (cpu * b[1] - memory * b[0]) / determinant;
      const ofB = (memory * a[0] - cpu * a[1]) / determinant;
      if (determinant !== 0 && ofA >= 0 && ofB >= 0) costs.push(ofA * a[2] + ofB * b[2]);
    }
  }
  return Math.min(...costs);
}

test('two kinds of node that are both needed set both prices', () => {
  const [cpu, memory] = pricesOf(
    [10, 40],
    [
      [2, 4, 0.08],
      [2, 16, 0.14],
    ],
  );
  expect(cpu).toBeCloseTo(0.03, 9);
  expect(memory).toBeCloseTo(0.005, 9);
});

test.each([
  ['is left over', [10, 1], [2, 8, 0.1]],
  ['nothing requests', [10, 0], [2, 8, 0.1]],
  ['no node has', [10, 5], [2, 0, 0.1]],
])('a resource that %s has no price', (_name, demand, row) => {
  expect(pricesOf(demand, [row as Row])).toEqual([expect.closeTo(0.05, 9), 0]);
});

test('with no node at all, nothing has a price', () => {
  expect(pricesOf([1, 1], [])).toEqual([0, 0]);
});

test('the prices make no node worth more than it costs, and value the demand at its cheapest cover', () => {
  const cpu = fc.integer({ min: 1, max: 96 }).map((cores) => cores * 1000);
  const memory = fc.integer({ min: 1, max: 768 }).map((gibibytes) => gibibytes * 2 ** 30);
  const cost = fc.integer({ min: 1, max: 500 }).map((cents) => cents / 100);
  const rows = fc.array(fc.tuple(cpu, memory, cost), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(fc.tuple(cpu, memory), rows, (demand, nodes) => {
      const prices = pricesOf(demand, nodes);
      for (const node of nodes) expect(worthOf(node, prices)).toBeLessThanOrEqual(node[2] + 1e-9);
      expect(worthOf(demand, prices) / cheapestCover(demand, nodes)).toBeCloseTo(1, 6);
    }),
    { numRuns: 300 },
  );
});
