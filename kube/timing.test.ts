import { expect, test } from '@jest/globals';
import { backoff } from './timing.js';

test.each([
  [1, 1000],
  [2, 2000],
  [5, 3000],
  [5000, 3000],
])('after %i failures the wait is spread over the upper half of %i ms', (failures, longest) => {
  const waits = Array.from({ length: 200 }, () => backoff(failures, 1000, 3000));
  expect(waits.filter((wait) => !(wait >= longest / 2 && wait <= longest))).toEqual([]);
  expect(new Set(waits).size).toBeGreaterThan(20);
});
