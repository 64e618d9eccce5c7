import type { Container, Pod } from '../../../policies/model/kubernetes.js';
import { BoundedCache } from '../../../policies/model/memo.js';
import { CONSTRAINTS } from '../constraints/index.js';

const requestsOf = (container: Container): unknown => [
  container.resources?.requests,
  container.restartPolicy,
];

/** All that the planner reads of a pod. */
function traitsOf(pod: Pod): unknown[] {
  const { metadata, spec } = pod;
  const traits: unknown[] = [
    metadata.namespace,
    metadata.labels,
    spec.containers.map(requestsOf),
    spec.initContainers?.map(requestsOf),
    spec.resources?.requests,
    spec.overhead,
    spec.priority,
  ];
  for (const constraint of CONSTRAINTS) traits.push(constraint.reads(pod));
  return traits;
}

const signatures = new WeakMap<Pod, string>();
// Equal signatures share one string, which keeps a large cluster's memory small.
const shared = new BoundedCache<string>(20_000);

/** Equal for two pods only if they can stand in for each other in a plan. */
export function signatureOf(pod: Pod): string {
  let signature = signatures.get(pod);
  if (signature === undefined) {
    signature = shared.get(JSON.stringify(traitsOf(pod)), (text) => text);
    signatures.set(pod, signature);
  }
  return signature;
}
