// What a NodeClaim or a NodePool is waiting for, and since when. Events, metrics and `explain` all read it here.
import type { NodeClaim, NodeClass, NodeClassRef, NodePool } from '../../../policies/model/karpenter.js';
import { conditionOf, isDeleting, timestamp } from '../../../policies/model/objects.js';
import { quote } from '../../../policies/model/wording.js';

export interface Delay {
  /** The object's condition that is not true. `reason` and `message` are its own. */
  condition: string;
  reason: string;
  message: string;
  /** Milliseconds since the epoch, or `NaN` if the object does not say. */
  since: number;
}

/** A pool's condition. It is false while the cloud refuses the pool's launches for lack of capacity. */
export const CAPACITY_AVAILABLE = 'CapacityAvailable';

const STARTING = ['Launched', 'Registered', 'Initialized'];
const ENDING = ['Drained', 'VolumesDetached', 'InstanceTerminating'];
const OF_A_POOL = ['ValidationSucceeded', 'NodeClassReady', 'NodeRegistrationHealthy', CAPACITY_AVAILABLE];

export function delaysOf(object: NodeClaim | NodePool): Delay[] {
  const isPool = 'template' in object.spec;
  const steps = isPool ? OF_A_POOL : isDeleting(object) ? ENDING : STARTING;
  // A NodeClaim's step began when the one before it ended.
  let began = object.metadata.deletionTimestamp ?? object.metadata.creationTimestamp;
  const delays: Delay[] = [];
  for (const condition of steps) {
    const { status, reason, message = '', lastTransitionTime } = conditionOf(object, condition) ?? {};
    if (isPool || status === 'True') began = lastTransitionTime;
    // A pool that has launched nothing yet has no known health, and waits for nothing.
    const isUnmet = condition === 'NodeRegistrationHealthy' ? status === 'False' : status !== 'True';
    if (isUnmet && reason) delays.push({ condition, reason, message, since: Date.parse(began ?? '') });
  }
  return isPool ? delays : delays.slice(0, 1);
}

/** It gives a time and not an age, so that an event stays the same for as long as its cause does. */
export function withSince(text: string, since = NaN): string {
  return Number.isNaN(since) ? text : `${text} (since ${timestamp(since)})`;
}

export function sinceOf(pool: NodePool, condition: string): number | undefined {
  return delaysOf(pool).find((delay) => delay.condition === condition)?.since;
}

/** For a class that cannot be used. */
export function whyClassUnusable(
  { kind, name }: NodeClassRef,
  nodeClass: NodeClass | undefined,
): Pick<Delay, 'reason' | 'message'> {
  const named = `${kind} ${quote(name)}`;
  if (!nodeClass) return { reason: 'NodeClassNotFound', message: `${named} does not exist` };
  if (isDeleting(nodeClass)) return { reason: 'NodeClassTerminating', message: `${named} is being deleted` };
  const cause = conditionOf(nodeClass, 'Ready')?.message || 'it has not been resolved yet';
  return { reason: 'NodeClassNotReady', message: `${named} is not Ready: ${cause}` };
}
