// Two active provisioners would double the nodes, so Banister stands back while Karpenter runs.
import { objectKey, type Lease, RESOURCES, type WatchCache } from '../../kube/index.js';
import type { Caches } from './state/caches.js';

const LEASE_NAME = 'karpenter-leader-election';
const DEFAULT_LEASE_SECONDS = 15;

export class KarpenterLease {
  private readonly leases: WatchCache<Lease>;
  /** Renewals that we saw count by our own clock: Karpenter's may be off, and it lets go for a restart. */
  private lastSeen = { lease: '', liveUntil: 0 };

  constructor(
    caches: Caches,
    private readonly now: () => number,
  ) {
    this.leases = caches.watch(RESOURCES.leases, { fieldSelector: `metadata.name=${LEASE_NAME}` });
    this.leases.onChange((lease, previous) => {
      if (!previous || !lease?.spec?.holderIdentity) return;
      if (lease.spec.renewTime === previous.spec?.renewTime) return;
      this.lastSeen = { lease: objectKey(lease.metadata), liveUntil: now() + durationOf(lease) };
    });
  }

  /** Why Banister may not be active now, and how to hand over. */
  refusal(): string | undefined {
    const held = this.leases.list().find((lease) => this.isHeld(lease));
    if (!held && this.now() >= this.lastSeen.liveUntil) return undefined;
    return (
      `refusing --mode active: Karpenter is running (Lease ${held ? objectKey(held.metadata) : this.lastSeen.lease} is live). ` +
      "To hand over, scale Karpenter's Deployment to 0: Banister then adopts its NodeClaims. " +
      'To run beside it, use --mode observe.'
    );
  }

  private isHeld(lease: Lease): boolean {
    const { holderIdentity, renewTime, acquireTime } = lease.spec ?? {};
    return (
      Boolean(holderIdentity) && this.now() < Date.parse(renewTime ?? acquireTime ?? '') + durationOf(lease)
    );
  }
}

function durationOf({ spec }: Lease): number {
  return (spec?.leaseDurationSeconds ?? DEFAULT_LEASE_SECONDS) * 1000;
}
