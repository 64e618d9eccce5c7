// Keeps the two facts on a NodeClaim that disruption goes by: when its pods last changed, and whether it drifted.
import { ignoreNotFound } from '../../../kube/index.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isDeleting, timestamp } from '../../../policies/model/objects.js';
import { isDaemonPod } from '../../../policies/model/pods.js';
import type { InstanceDetails } from '../../../policies/model/provider.js';
import type { Context, Controller } from '../../operator/context.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { inParallel, onChange, repeat } from '../../operator/running.js';
import { patchStatus, patchUnlocked } from '../../operator/writes.js';
import { driftOf } from '../../plan/disruption/drift.js';
import { WRITES_AT_ONCE } from '../termination/actions.js';

export class PodEvents {
  /** By node name: changes that are not on its NodeClaim yet. */
  private readonly unsaved = new Map<string, number>();

  constructor(private readonly context: Context) {
    const nodeNameOf = (pod: Pod | undefined): string | undefined =>
      pod && !isDeleting(pod) && !isDaemonPod(pod) ? pod.spec.nodeName : undefined;
    onChange(context, context.state.pods, (pod, previous) => {
      const [now, before] = [nodeNameOf(pod), nodeNameOf(previous)];
      if (now === before) return;
      for (const name of [now, before]) if (name) this.unsaved.set(name, context.now());
    });
  }

  async save(): Promise<void> {
    const { state } = this.context;
    await inParallel([...this.unsaved], WRITES_AT_ONCE, async ([name, time]) => {
      const node = state.nodes.get(name);
      const nodeClaim = node && state.nodeClaimOf(node);
      if (nodeClaim && state.isManaged(nodeClaim) && !isDeleting(nodeClaim)) {
        // Rounded up to the second, so that a node never goes early.
        const changes = { status: { lastPodEventTime: timestamp(time + 999) } };
        await patchUnlocked(this.context, nodeClaim, changes);
      }
      if (this.unsaved.get(name) === time) this.unsaved.delete(name);
    });
  }
}

/** Keeps each NodeClaim's `Drifted` condition. The cloud is asked about its instances less often. */
export const driftConditions: Controller = async (context) => {
  const { state, cloud, timings } = context;
  let instances = new Map<string | undefined, InstanceDetails>();
  const listInstances = async (): Promise<void> => {
    instances = new Map((await cloud.list()).map((instance) => [instance.providerId, instance]));
  };
  const markDrift = async (): Promise<void> => {
    const snapshot = state.snapshot();
    const nodeClaims = snapshot.nodeClaims.filter((each) => state.isManaged(each) && !isDeleting(each));
    await inParallel(nodeClaims, WRITES_AT_ONCE, async (nodeClaim) => {
      const pool = state.nodePools.get(poolNameOf(nodeClaim));
      const drift = pool && driftOf(nodeClaim, pool, snapshot, instances.get(nodeClaim.status?.providerID));
      const condition = { type: 'Drifted', ...(drift && { status: 'True' as const, ...drift }) };
      await patchStatus(context, nodeClaim, {}, [condition]).catch(ignoreNotFound);
    });
  };
  await Promise.all([
    repeat(context, 'drift', timings.disruptionPoll, markDrift),
    repeat(context, 'drift', timings.orphanPoll, listInstances),
  ]);
};
