import { expect, test } from '@jest/globals';
import { workload } from '../testing/objects.js';
import { admitsUpdate, outcome } from '../testing/pools.js';

const RULE = { podSizeLimit: { max: { cpu: 4 } } };
const using = (cpu, more = {}) => ({ name: 'c', resources: { requests: { cpu } }, ...more });

test.each([
  [{ containers: [using(2), using('2000m')] }, 'pass'],
  [{ containers: [using(2), using('2001m')] }, 'requests 4001m of cpu, above the most allowed, 4'],
  [{ containers: [using(3)], initContainers: [using(3)] }, 'pass'],
  [{ containers: [using(3)], initContainers: [using(3, { restartPolicy: 'Always' })] }, 'requests 6 of cpu'],
  [{ containers: [{ name: 'c', resources: { limits: { cpu: 8 } } }] }, 'requests 8 of cpu'],
  [{ resources: { requests: { cpu: 5 } } }, 'spec.template.spec.resources: the pod requests 5'],
])('%j', (spec, expected) => {
  expect(outcome(RULE, workload({ spec }))).toContain(expected);
});

test('a pod that is too large may shrink, but not grow', () => {
  const [six, eight] = [6, 8].map((cpu) => workload({ spec: { containers: [using(cpu)] } }));
  expect([admitsUpdate(RULE, eight, six), admitsUpdate(RULE, six, eight)]).toEqual([true, false]);
});
