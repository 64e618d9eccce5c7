import type { Pod } from '../../../policies/model/kubernetes.js';
import { type Excess, podExcesses } from '../../../policies/model/limits.js';
import { podSize } from '../../../policies/model/pods.js';
import type { Resources } from '../../../policies/model/resources.js';
import type { StateNode } from './state-node.js';
import { type Size, sizeOf } from './room.js';
import type { Tally } from './tally.js';

/** Pods that no constraint can tell apart, such as the replicas of a Deployment. */
export class PodGroup {
  readonly requests: Resources;
  readonly size: Size;
  /** The first limit that the pod is past. Such a pod is counted where it runs, but is never placed. */
  readonly excess: Excess | undefined;
  /** What one of these pods adds to each tally that counts it. */
  readonly weights = new Map<Tally, number>();
  /** How many are on each host. */
  readonly hosts = new Map<StateNode, number>();

  constructor(
    readonly id: number,
    /** Speaks for all of them. */
    readonly pod: Pod,
  ) {
    [this.excess] = podExcesses(pod);
    this.requests = podSize(pod.spec);
    this.size = sizeOf(this.requests);
  }
}
