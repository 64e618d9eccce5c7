import { expect, test } from '@jest/globals';
import { blockingTaint, tolerates } from './taints.js';

const SPOT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };

test.each([
  [{ operator: 'Exists' }, true],
  [{ operator: 'Exists', effect: 'NoExecute' }, false],
  [{ key: 'capacity-type', operator: 'Exists' }, true],
  [{ key: 'capacity-type', value: 'spot' }, true],
  [{ key: 'capacity-type', operator: 'Equal', value: 'on-demand' }, false],
  [{ key: 'capacity-type' }, false],
  [{ key: 'other', operator: 'Exists' }, false],
  [{ key: 'capacity-type', operator: 'Gt', value: '1' }, false],
])('%j tolerates the spot taint: %s', (toleration, expected) =>
  expect(tolerates(toleration, SPOT)).toBe(expected),
);

test('PreferNoSchedule keeps nobody out', () => {
  expect(blockingTaint([{ ...SPOT, effect: 'PreferNoSchedule' }], [])).toBeUndefined();
  expect(blockingTaint([SPOT], [])).toBe(SPOT);
});
