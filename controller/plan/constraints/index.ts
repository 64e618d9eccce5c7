import type { Container, Pod } from '../../../policies/model/kubernetes.js';
import { BoundedCache, memoize } from '../../../policies/model/memo.js';
import { sizeWhileResized } from '../../../policies/model/pod-resize.js';
import type { PodGrouping } from '../state/cluster.js';
import type { Constraint } from './constraint.js';
import { dynamicResources } from './dynamic-resources.js';
import { failedLaunches } from './failed-launches.js';
import { policyGates } from './gates.js';
import { hostPorts } from './host-ports.js';
import { nodeAffinity } from './node-affinity.js';
import { podAffinity, podAntiAffinity } from './pod-affinity.js';
import { taintToleration } from './taints.js';
import { topologySpread } from './topology-spread.js';
import { sharedPvcs, volumeBinding } from './volumes.js';

/** Adding a scheduling constraint is one new file and one line here. */
export const CONSTRAINTS: readonly Constraint[] = [
  dynamicResources,
  taintToleration,
  nodeAffinity,
  volumeBinding,
  sharedPvcs,
  hostPorts,
  podAffinity,
  podAntiAffinity,
  topologySpread,
  policyGates,
  failedLaunches,
];

/** All that the planner reads of a pod. */
function traitsOf(pod: Pod): unknown[] {
  const { metadata, spec } = pod;
  const sizeOf = ({ resources, restartPolicy }: Container): unknown => [resources?.requests, restartPolicy];
  return [
    metadata.namespace,
    metadata.labels,
    spec.containers.map(sizeOf),
    spec.initContainers?.map(sizeOf),
    spec.resources?.requests,
    spec.overhead,
    sizeWhileResized(pod),
    spec.priority,
    CONSTRAINTS.map((constraint) => constraint.reads(pod)),
  ];
}

// Equal signatures share one string, which keeps a large cluster's memory small.
const signatures = new BoundedCache<string>(20_000);

export const POD_GROUPING: PodGrouping = {
  signatureOf: memoize((pod: Pod) => signatures.get(JSON.stringify(traitsOf(pod)), (text) => text)),
  register(group, cluster) {
    for (const constraint of CONSTRAINTS) constraint.register?.(group, cluster);
  },
};
