// Keeps the two facts on a NodeClaim that disruption goes by: when its pods last changed, and whether it drifted.
import { ignoreNotFound } from '../../../kube/index.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isDeleting, timestamp } from '../../../policies/model/objects.js';
import { isDaemonPod } from '../../../policies/model/pods.js';
import type { InstanceDetails } from '../../../policies/model/provider.js';
import type { Context } from '../../operator/context.js';
import { isManagedNodeClaim, poolNameOf } from '../../operator/node-claims.js';
import { inParallel, onChange } from '../../operator/running.js';
import { patchStatus, patchUnlocked } from '../../operator/writes.js';
import { driftOf } from '../../plan/disruption/drift.js';
import { WIDTH } from './start.js';

export class PodChanges {
  /** By node name: changes that are not on its claim yet. */
  private readonly unsaved = new Map<string, number>();

  constructor(private readonly context: Context) {
    const homeOf = (pod: Pod | undefined): string | undefined =>
      pod && !isDeleting(pod) && !isDaemonPod(pod) ? pod.spec.nodeName : undefined;
    onChange(context, context.state.pods, (pod, previous) => {
      const [now, before] = [homeOf(pod), homeOf(previous)];
      if (now === before) return;
      for (const name of [now, before]) if (name) this.unsaved.set(name, context.now());
    });
  }

  async save(): Promise<void> {
    const { state } = this.context;
    await inParallel([...this.unsaved], WIDTH, async ([name, time]) => {
      const node = state.nodes.get(name);
      const claim = node && state.nodeClaimOf(node);
      if (claim && isManagedNodeClaim(claim) && !isDeleting(claim)) {
        // Rounded up to the second, so that a node never goes early.
        const changes = { status: { lastPodEventTime: timestamp(time + 999) } };
        await patchUnlocked(this.context, claim, changes);
      }
      if (this.unsaved.get(name) === time) this.unsaved.delete(name);
    });
  }
}

/** `networks` is by provider ID. */
export async function markDrift(
  context: Context,
  networks: ReadonlyMap<string, InstanceDetails>,
): Promise<void> {
  const { state } = context;
  const snapshot = state.snapshot();
  const claims = snapshot.nodeClaims.filter((claim) => isManagedNodeClaim(claim) && !isDeleting(claim));
  await inParallel(claims, WIDTH, async (claim) => {
    const pool = state.nodePools.get(poolNameOf(claim));
    const drift = pool && driftOf(claim, pool, snapshot, networks.get(claim.status?.providerID ?? ''));
    const condition = { type: 'Drifted', ...(drift && { status: 'True' as const, ...drift }) };
    await patchStatus(context, claim, {}, [condition]).catch(ignoreNotFound);
  });
}
