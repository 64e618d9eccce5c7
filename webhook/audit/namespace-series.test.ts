import { expect, test } from '@jest/globals';
import type { Mode } from '../../policies/engine/rule.js';
import { sum } from '../../policies/model/collections.js';
import type { GaugeSample } from '../metrics.js';
import { MAX_NAMED_NAMESPACES, namespaceSeries } from './namespace-series.js';

type Counts = Record<string, Partial<Record<Mode, number>>>;

function seriesOf(counts: Counts, previous: GaugeSample[] = []): GaugeSample[] {
  const entries = Object.entries(counts).map(
    ([name, modes]) => [name, { byMode: new Map(Object.entries(modes) as [Mode, number][]) }] as const,
  );
  return namespaceSeries(new Map(entries), previous);
}

const teams = (length: number, modes: Counts[string]): Counts =>
  Object.fromEntries(Array.from({ length }, (_, index) => [`team-${index}`, modes]));
const total = (series: GaugeSample[], label: string, value: string): number =>
  sum(series, ([labels, amount]) => (labels[label] === value ? amount : 0));
const inNamespace = (series: GaugeSample[], name: string): number => total(series, 'object_namespace', name);

test('only what has violations has a series', () => {
  expect(seriesOf({ shop: { Warn: 2, Audit: 1 }, '': { Enforce: 1 }, clean: {} })).toEqual([
    [{ object_namespace: 'shop', mode: 'Warn' }, 2],
    [{ object_namespace: 'shop', mode: 'Audit' }, 1],
    [{ object_namespace: '_cluster', mode: 'Enforce' }, 1],
  ]);
});

test('past the bound the worst namespaces are named, and each mode still adds up', () => {
  const series = seriesOf({
    ...teams(5000, { Enforce: 1, Warn: 2 }),
    worst: { Warn: 7, Enforce: 1 },
    '': { Warn: 1 },
  });
  expect(series).toHaveLength(2 * MAX_NAMED_NAMESPACES + 3);
  expect([total(series, 'mode', 'Enforce'), total(series, 'mode', 'Warn')]).toEqual([5001, 10_008]);
  expect(['worst', '_cluster', '_other'].map((name) => inNamespace(series, name))).toEqual([
    8,
    1,
    3 * (5001 - MAX_NAMED_NAMESPACES),
  ]);
});

test('the order in which namespaces were found does not choose among equals', () => {
  const counts = teams(MAX_NAMED_NAMESPACES + 9, { Warn: 1 });
  expect(seriesOf(Object.fromEntries(Object.entries(counts).reverse()))).toEqual(seriesOf(counts));
});

test('a worse namespace takes no series away, and gets the first that is free', () => {
  const full = teams(MAX_NAMED_NAMESPACES, { Warn: 1 });
  const crowded = seriesOf({ ...full, late: { Warn: 50 } }, seriesOf(full));
  expect(['late', '_other'].map((name) => inNamespace(crowded, name))).toEqual([0, 50]);
  const freed = seriesOf({ ...full, 'team-3': {}, late: { Warn: 50 } }, crowded);
  expect(['late', '_other'].map((name) => inNamespace(freed, name))).toEqual([50, 0]);
});
