import { expect, test } from '@jest/globals';
import { BoundedCache, memoizeRecent } from './memo.js';

test.each([10_000, 100_000])(
  'a cache remembers keys of %i characters, but not its full count of them',
  (length) => {
    const cache = new BoundedCache<number>(100);
    let computed = 0;
    const ask = (index: number) => cache.get(String(index).padEnd(length), () => ++computed);
    expect([ask(0), ask(0)]).toEqual([1, 1]);
    for (let index = 1; index < 50; index++) ask(index);
    expect(ask(0)).toBe(51);
  },
);

test('memoizeRecent keeps a result until enough others have been made', () => {
  const resultOf = memoizeRecent(() => ({}), 10);
  const key = {};
  const first = resultOf(key);
  for (let other = 0; other < 5; other++) resultOf({});
  expect(resultOf(key)).toBe(first);
  for (let other = 0; other < 5; other++) resultOf({});
  expect(resultOf(key)).not.toBe(first);
});
