import type { Container, Pod } from '../../../policies/model/kubernetes.js';
import { BoundedCache, memoize } from '../../../policies/model/memo.js';
import { isRecord } from '../../../policies/model/objects.js';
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

const rememberedSignature = memoize(freshSignature);
// Equal signatures share one string, which keeps a large cluster's memory small.
const shared = new BoundedCache<string>(20_000);
let previous: { traits?: unknown[]; signature: string } = { signature: '' };

/** Equal for two pods only if they can stand in for each other in a plan. */
export function signatureOf(pod: Pod): string {
  // A pod that waits is soon replaced by its bound self, so only bound pods are worth remembering.
  return pod.spec.nodeName ? rememberedSignature(pod) : freshSignature(pod);
}

function freshSignature(pod: Pod): string {
  const traits = traitsOf(pod);
  // Replicas come one after another, and comparing is much cheaper than writing out.
  if (!isSame(traits, previous.traits)) {
    previous = { traits, signature: shared.get(JSON.stringify(traits), (text) => text) };
  }
  return previous.signature;
}

/** For parsed JSON, and several times faster than `util.isDeepStrictEqual`. */
function isSame(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    if (!Array.isArray(right) || left.length !== right.length) return false;
    for (let index = 0; index < left.length; index++) if (!isSame(left[index], right[index])) return false;
    return true;
  }
  if (!isRecord(left) || !isRecord(right)) return false;
  for (const key in left) if (!isSame(left[key], right[key])) return false;
  for (const key in right) if (!Object.hasOwn(left, key)) return false;
  return true;
}
