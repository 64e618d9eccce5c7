import { expect, jest, test } from '@jest/globals';
import { figure, ratio } from './report.js';

function printedBy(print: () => void): string {
  const log = jest.spyOn(console, 'log').mockImplementation(() => undefined);
  try {
    print();
    return String(log.mock.calls[0]![0]).trim().replace(/ +/g, ' ');
  } finally {
    log.mockRestore();
  }
}

test('a ratio pairs its rounds, and its median meets or misses the target', () => {
  expect(printedBy(() => ratio('CPU', [10, 90, 20], [40, 100, 40], { atMost: 0.4 }))).toBe(
    'CPU 0.5× (0.25 to 0.9, 3 runs) target at most 0.4×: MISSED',
  );
  expect(printedBy(() => figure('Rate', 1200, { unit: 'a second', atLeast: 1000 }))).toBe(
    'Rate 1200 a second target at least 1000 a second: met',
  );
});

test('a figure that was not measured is an error', () => {
  expect(() => ratio('CPU', [1, 2], [1])).toThrow('no valid measurement');
  expect(() => figure('CPU', [])).toThrow('no valid measurement');
});
