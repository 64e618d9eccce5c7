import { expect, test } from '@jest/globals';
import { podSize } from './pods.js';

const container = (cpu, more = {}) => ({ name: 'c', resources: { requests: { cpu } }, ...more });
const sidecar = (cpu) => container(cpu, { restartPolicy: 'Always' });

test.each([
  ['containers add up', { containers: [container('1'), container('500m')] }, 1500],
  [
    'a larger init container wins',
    { containers: [container('1')], initContainers: [container('2'), container('3')] },
    3000,
  ],
  ['sidecars run beside containers', { containers: [container('1')], initContainers: [sidecar('1')] }, 2000],
  [
    'and beside later init containers',
    { containers: [container('1')], initContainers: [sidecar('1'), container('2')] },
    3000,
  ],
  [
    'but not earlier ones',
    { containers: [container('100m')], initContainers: [container('2'), sidecar('1')] },
    2000,
  ],
  [
    'a pod-level request replaces them',
    { containers: [container('1')], resources: { requests: { cpu: '4' } } },
    4000,
  ],
  ['overhead comes on top', { containers: [container('1')], overhead: { cpu: '250m' } }, 1250],
])('%s', (_name, spec, cpu) => expect(podSize(spec)).toEqual({ cpu, pods: 1 }));
