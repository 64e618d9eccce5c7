import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { formatQuantity, ONE, parseQuantity, toMillis, toUnits } from './quantity.js';
import { fitsIn, formatResources, parseResources } from './resources.js';

describe('quantities', () => {
  test.each([
    ['1', ONE],
    [0.5, ONE / 2n],
    ['.5', ONE / 2n],
    ['5.', 5n * ONE],
    ['+250m', ONE / 4n],
    ['-1k', -1000n * ONE],
    ['1e9', ONE * ONE],
    [1e21, 10n ** 21n * ONE],
    ['1E3', 1000n * ONE],
    ['1E', 10n ** 18n * ONE],
    ['1.5Gi', 1610612736n * ONE],
    ['8Ei', 2n ** 63n * ONE],
    ['9007199254740993', 9007199254740993n * ONE],
    ['0.1n', 1n],
  ])('%s is read exactly', (text, value) => expect(parseQuantity(text)).toBe(value));

  test.each([
    '',
    '.',
    'Mi',
    '1K',
    '1mi',
    '1 Gi',
    '1GB',
    '1e',
    '1e1.5',
    '1Mi2',
    '0x10',
    '1e999999999',
    null,
    true,
    NaN,
  ])('%p is refused', (text) => expect(parseQuantity(text)).toBeUndefined());

  test('the scheduler rounds up', () => {
    expect(toMillis(parseQuantity('1001u'))).toBe(2);
    expect(toUnits(parseQuantity('512m'))).toBe(1);
  });

  test('what is formatted reads back', () => {
    const quantities = fc.tuple(
      fc.bigInt(-5000n, 5000n),
      fc.constantFrom(1n, ONE / 1000n, ONE, ONE * 2n ** 20n),
    );
    fc.assert(
      fc.property(quantities, fc.boolean(), ([digits, unit], binary) => {
        expect(parseQuantity(formatQuantity(digits * unit, binary))).toBe(digits * unit);
      }),
    );
  });

  test('any text is refused, or read as a value that survives a round trip', () => {
    const pieces = fc.constantFrom(...'0123456789+-.eEinumkKMG ', '99999999', 'Gi');
    fc.assert(
      fc.property(
        fc.oneof(fc.string({ unit: pieces, maxLength: 6 }), fc.string({ unit: 'binary' })),
        (text) => {
          const value = parseQuantity(text);
          if (value === undefined) return !/^\d+(m|Gi)?$/.test(text);
          const written = formatQuantity(value);
          return written.length > 100 || parseQuantity(written) === value;
        },
      ),
      { numRuns: 5000 },
    );
  });
});

describe('resources', () => {
  test('count CPU in millicores and the rest in units', () => {
    const resources = parseResources({ cpu: 1.5, memory: '1Gi', 'nvidia.com/gpu': '2' });
    expect(resources).toEqual({ cpu: 1500, memory: 2 ** 30, 'nvidia.com/gpu': 2 });
    expect(formatResources(resources)).toEqual({ cpu: '1500m', memory: '1Gi', 'nvidia.com/gpu': '2' });
  });

  test('a resource that a node lacks does not fit, whatever its name', () => {
    expect(fitsIn({ constructor: 1 }, { cpu: 1 })).toBe(false);
    expect(fitsIn({ 'nvidia.com/gpu': 0, cpu: 1 }, { cpu: 1 })).toBe(true);
  });
});
