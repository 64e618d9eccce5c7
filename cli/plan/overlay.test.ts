import { expect, test } from '@jest/globals';
import { daemonSet, sized } from '../../controller/plan/testing/builders.js';
import { ANNOTATION } from '../../policies/model/labels.js';
import { nodeClass } from '../../policies/testing/pools.js';
import { overlaid } from './overlay.js';

const stored = (object, annotations: object) => ({
  ...object,
  metadata: { ...object.metadata, uid: 'u', annotations },
});

test.each([
  ['100m', true],
  ['50m', false],
])("a DaemonSet's pods speak for a file that asks for %s: %s", (cpu, isCurrent) => {
  const current = stored(daemonSet('logs', sized('0.1', '1Gi')), { [ANNOTATION.templateGeneration]: '3' });
  const [{ metadata }] = overlaid([current, daemonSet('logs', sized(cpu, '1Gi'))]);
  expect(metadata.annotations?.[ANNOTATION.templateGeneration]).toBe(isCurrent ? '3' : 'next');
});

test('a node class from a file keeps what the controller has learnt', () => {
  const annotations = { [ANNOTATION.allocatable]: '{}' };
  expect(overlaid([stored(nodeClass(), annotations), nodeClass()])[0].metadata.annotations).toEqual(
    annotations,
  );
});
