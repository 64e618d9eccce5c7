import type { ObjectStore } from '../../../kube/index.js';
import { getOrAdd } from '../../../policies/model/collections.js';
import { SECOND } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { conditionOf, createdAt, isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import { plannedPods } from '../../plan/node-claims.js';

/**
 * The one owner of which NodeClaim or Node each waiting pod is meant for, by the pod's key. The annotation
 * `banister.dev/planned-pods` carries that to other replicas, and a node's reservation to kube-scheduler.
 */
export class Nominations {
  private readonly byPod = new Map<string, { target: string; until: number }>();
  /** May list pods that have since gone elsewhere. */
  private readonly byTarget = new Map<string, Set<string>>();

  constructor(
    pods: ObjectStore<Pod>,
    private readonly nodeClaims: ObjectStore<NodeClaim>,
    private readonly lifetimeMs: number,
    private readonly now: () => number,
  ) {
    nodeClaims.onChange((nodeClaim, previous) => {
      // A replica that does not lead makes no plans, so nothing else would clear its old entries.
      if (!nodeClaim) this.current();
      else if (!previous && !isDeleting(nodeClaim) && this.awaitsPods(nodeClaim)) this.adopt(nodeClaim);
    });
    // A deleted pod keeps its place, since a StatefulSet makes it again under the same name.
    pods.onChange((pod, previous) => {
      if (pod?.spec.nodeName && previous && !previous.spec.nodeName) this.byPod.delete(keyOf(pod));
    });
  }

  nominate(pod: string, target: string): void {
    this.byPod.set(pod, { target, until: this.now() + this.lifetimeMs });
    if (this.nodeClaims.get(target)) getOrAdd(this.byTarget, target, () => new Set()).add(pod);
  }

  podsFor(nodeClaim: string): string[] {
    return [...(this.byTarget.get(nodeClaim) ?? [])].filter((pod) => this.targetOf(pod) === nodeClaim);
  }

  targetOf(pod: string): string | undefined {
    const nomination = this.byPod.get(pod);
    if (!nomination) return undefined;
    const nodeClaim = this.nodeClaims.get(nomination.target);
    if (nodeClaim && isDeleting(nodeClaim)) return undefined;
    const holds = this.now() < nomination.until || (nodeClaim && this.awaitsPods(nodeClaim));
    return holds ? nomination.target : undefined;
  }

  /** All that still hold. It forgets the others. */
  current(): Map<string, string> {
    for (const pod of this.byPod.keys()) if (!this.targetOf(pod)) this.byPod.delete(pod);
    for (const name of this.byTarget.keys()) if (this.podsFor(name).length === 0) this.byTarget.delete(name);
    return new Map([...this.byPod].map(([pod, { target }]) => [pod, target]));
  }

  /** A new replica lists NodeClaims by name, and of two that were made for one pod the later counts. */
  private adopt(nodeClaim: NodeClaim): void {
    for (const pod of plannedPods(nodeClaim)) {
      const known = this.nodeClaims.get(this.targetOf(pod) ?? '');
      if (!(known && createdAt(known) > createdAt(nodeClaim))) this.nominate(pod, nameOf(nodeClaim));
    }
  }

  /** True until its node is initialized, and then for as long as its pods may need to bind. */
  private awaitsPods(nodeClaim: NodeClaim): boolean {
    const { status, lastTransitionTime = '' } = conditionOf(nodeClaim, 'Initialized') ?? {};
    // The API cuts a time down to the whole second.
    return status !== 'True' || this.now() < Date.parse(lastTransitionTime) + SECOND + this.lifetimeMs;
  }
}
