import { expect, test } from '@jest/globals';
import { podFromTemplate } from '../model/pods.js';
import { pod, workload } from '../testing/objects.js';
import { worldOf } from '../testing/worlds.js';
import { guardrailsOf } from './guardrails.js';

const GPU = 'nvidia.com/gpu';
const WITH_GPU = { containers: [{ name: 'app', resources: { limits: { [GPU]: 1 } } }] };
const guardrails = guardrailsOf(worldOf({ schedulablePods: {} }));
const gpuTolerations = (made) => guardrails.admitted(made).spec.tolerations.filter(({ key }) => key === GPU);

test('a pod that is yet to be made tolerates the taint of a device that it requests, once', () => {
  const expected = [{ key: GPU, operator: 'Exists', effect: 'NoSchedule' }];
  expect(gpuTolerations(pod(WITH_GPU))).toEqual(expected);
  expect(gpuTolerations(pod({ initContainers: WITH_GPU.containers }))).toEqual(expected);
  expect(gpuTolerations(guardrails.admitted(pod(WITH_GPU)))).toEqual(expected);
  expect(gpuTolerations(pod())).toEqual([]);
});

test('a stored pod is given no toleration that its cluster did not add', () => {
  expect(gpuTolerations(pod(WITH_GPU, { uid: 'u' }))).toEqual([]);
});

test('a template cannot pass for a stored pod', () => {
  const owner = workload({ spec: WITH_GPU, meta: { uid: 'u' } });
  const template = { ...owner.spec.template, metadata: { uid: 'written' } };
  expect(gpuTolerations(podFromTemplate(template, owner))).toHaveLength(1);
});
