import { expect, test } from '@jest/globals';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { readCluster } from '../read-cluster.js';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { nodePool, pendingPods, sized } from '../testing/builders.js';
import { finish } from '../work.js';
import { CONSTRAINTS, POD_GROUPING } from './index.js';

/** The fields of a pod's spec that `use` asks for, whether the pod has them or not. */
function fieldsRead(pod: Pod, use: (pod: Pod) => void): Set<unknown> {
  const fields = new Set<unknown>();
  const get = (spec, field) => (fields.add(field), spec[field]);
  use({ ...pod, spec: new Proxy(pod.spec, { get }) });
  return fields;
}

const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'api' } } };
const terms = { requiredDuringSchedulingIgnoredDuringExecution: [term] };

// Otherwise pods that differ in that field would share a group, and all be planned as the first of them.
test.each([
  ['a plain pod', {}],
  [
    'a constrained pod',
    {
      affinity: { podAffinity: terms, podAntiAffinity: terms },
      topologySpreadConstraints: [{ ...term, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' as const }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
    },
  ],
])('every field that a constraint reads of %s is in its signature', (_name, spec) => {
  const [pod] = pendingPods('api', 1, sized('1', '1Gi', spec));
  const cluster = finish(readCluster(snapshotOf([nodePool()])));
  const inSignature = fieldsRead(pod, POD_GROUPING.signatureOf);
  const read = fieldsRead(pod, (watched) => {
    const group = cluster.groupOf(watched);
    for (const constraint of CONSTRAINTS) constraint.needs(group, cluster);
  });
  expect(read).toContain('tolerations');
  expect([...read].filter((field) => !inSignature.has(field))).toEqual([]);
});
