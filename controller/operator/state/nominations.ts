import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { createdAt, hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { plannedPods } from '../../plan/node-claims.js';
import { ExpiringSet } from './expiring-set.js';

/** Which NodeClaim or Node each waiting pod is meant for. */
export class Nominations {
  private readonly targets = new Map<string, string>();
  private readonly recent: ExpiringSet;

  constructor(
    lifetimeMs: number,
    now: () => number,
    private readonly claimNamed: (name: string) => NodeClaim | undefined,
  ) {
    this.recent = new ExpiringSet(lifetimeMs, now);
  }

  nominate(pod: string, target: string): void {
    this.targets.set(pod, target);
    this.recent.add(target);
  }

  targetOf(pod: string): string | undefined {
    return this.targets.get(pod);
  }

  forget(pod: string): void {
    this.targets.delete(pod);
  }

  /** Starts a target's time anew, as when its node has just become usable. */
  renew(target: string): void {
    this.recent.add(target);
  }

  /** Whether a plan lately chose this claim or node for a pod. It is then safe from voluntary disruption. */
  isNominated(target: string): boolean {
    return this.recent.has(target);
  }

  /** Takes over what an earlier leader planned, so that the same pods go to the same claims. */
  restore(claims: readonly NodeClaim[], isUnbound: (pod: string) => boolean): void {
    const byAge = claims.toSorted((a, b) => createdAt(a) - createdAt(b));
    for (const claim of byAge.filter((claim) => !isDeleting(claim))) {
      const isOnItsWay = !hasCondition(claim, 'Initialized');
      for (const pod of plannedPods(claim))
        if (isOnItsWay || isUnbound(pod)) this.nominate(pod, nameOf(claim));
    }
  }

  /** By the pod's key. A nomination lasts while its claim is on its way, and a while after. */
  current(): Map<string, string> {
    const recent = this.recent.current();
    for (const [pod, target] of this.targets) {
      const claim = this.claimNamed(target);
      const isOnItsWay = claim !== undefined && !hasCondition(claim, 'Initialized');
      if ((claim && isDeleting(claim)) || !(isOnItsWay || recent.has(target))) this.targets.delete(pod);
    }
    return new Map(this.targets);
  }
}
