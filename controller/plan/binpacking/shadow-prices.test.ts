import { expect, test } from '@jest/globals';
import { ResourceVector } from '../state/resource-vector.js';
import { shadowPrices } from './shadow-prices.js';

const GPU = 'nvidia.com/gpu';
const OPTIONS = [
  { price: 0.1, available: ResourceVector.of({ cpu: 2000, memory: 8, pods: 20 }) },
  { price: 1.1, available: ResourceVector.of({ cpu: 2000, memory: 8, pods: 20, [GPU]: 1 }) },
];

function pricesFor(requests: Record<string, number>, extras: string[] = []) {
  const total = ResourceVector.of(requests);
  const prices = shadowPrices(total, extras, OPTIONS, ({ price }) => price);
  return { prices, worth: total.worthAt(prices) };
}

test.each([
  ['cpu', { cpu: 6000, memory: 1, pods: 1 }],
  ['memory', { cpu: 100, memory: 24, pods: 1 }],
  ['pods', { cpu: 100, memory: 1, pods: 60 }],
] as const)('where %s runs out first, it bears the whole bill', (scarce, requests) => {
  const { prices, worth } = pricesFor(requests);
  expect(worth).toBeCloseTo(0.3, 9);
  expect(prices[scarce] * requests[scarce]).toBeCloseTo(0.3, 9);
});

test('a device is worth what a node costs with it, less what it costs without', () => {
  const { prices, worth } = pricesFor({ cpu: 6000, memory: 1, pods: 1, [GPU]: 1 }, [GPU]);
  expect(prices.extra(GPU)).toBeCloseTo(1, 9);
  expect(worth).toBeCloseTo(1.3, 9);
});

test('only the extras that are named get a price', () => {
  expect(pricesFor({ cpu: 6000, memory: 1, pods: 1, [GPU]: 1 }).worth).toBeCloseTo(0.3, 9);
});
