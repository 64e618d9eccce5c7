import type { Pod } from '../../../policies/model/kubernetes.js';
import { type Excess, podExcesses } from '../../../policies/model/limits.js';
import { podSize } from '../../../policies/model/pods.js';
import type { Resources } from '../../../policies/model/resources.js';
import { type Requests, toRequests } from './resources.js';
import type { CountedNode, CountedPods, TopologyGroup } from './topology-group.js';

/** Pods that no constraint can tell apart, such as the replicas of a Deployment. */
export class PodGroup implements CountedPods {
  /** What one pod requests, by resource name and in the form for inner loops. */
  readonly size: Resources;
  readonly requests: Requests;
  readonly priority: number;
  /** The first limit on size that the pod is past. Such a pod is counted where it runs, but is never placed. */
  readonly excess: Excess | undefined;
  readonly weights = new Map<TopologyGroup, number>();
  readonly nodes = new Map<CountedNode, number>();

  constructor(
    readonly id: number,
    /** Any one of the pods. */
    readonly pod: Pod,
  ) {
    [this.excess] = podExcesses(pod);
    this.size = podSize(pod.spec);
    this.requests = toRequests(this.size);
    this.priority = pod.spec.priority ?? 0;
  }
}
