// Behind the finalizer: cordon, drain, wait for volumes, terminate, and let go once the instance is gone.
import { messageOf } from '../../../kube/index.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { conditionOf, hasCondition, nameOf } from '../../../policies/model/objects.js';
import { DISRUPTED_TAINT, isDisrupted } from '../../../policies/model/taints.js';
import { listSome } from '../../../policies/model/wording.js';
import { NO_CAPACITY, poolNameOf, TERMINATION_FINALIZER } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import { type ConditionChange, patch, patchStatus, removeFinalizer } from '../../operator/writes.js';
import { drainDeadline } from '../../plan/disruption/pod-protection.js';
import { Drainer, type DrainTerms } from './drain.js';

const NO_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** Each method takes a termination as far as it can go now, and says how many milliseconds to wait. */
export class Terminator {
  private readonly drainer: Drainer;

  constructor(private readonly context: Context) {
    this.drainer = new Drainer(context);
  }

  async endClaim(claim: NodeClaim): Promise<number | undefined> {
    if (!claim.metadata.finalizers?.includes(TERMINATION_FINALIZER)) return undefined;
    const { state, timings } = this.context;
    const node = state.nodeOf(claim);
    const isPastDrain = hasCondition(claim, 'InstanceTerminating');
    const waiting = node && !isPastDrain ? await this.empty(node, termsOf(claim)) : undefined;
    if (waiting) {
      await this.report(claim, waiting);
      return timings.drainPoll;
    }
    if (!(await this.endInstancesOf(claim))) {
      const done = ['Drained', 'VolumesDetached', 'InstanceTerminating'];
      await this.report(
        claim,
        done.map((type) => ({ type, status: 'True' })),
      );
      return timings.instancePoll;
    }
    await this.release(state.nodeOf(claim));
    await this.releaseClaim(claim);
    return undefined;
  }

  /** For a node that has no claim. */
  async endNode(node: Node): Promise<number | undefined> {
    const { timings, state } = this.context;
    const startedAt = Date.parse(node.metadata.deletionTimestamp ?? '');
    if (await this.empty(node, { startedAt, deadline: Infinity, cause: 'user' })) return timings.drainPoll;
    const providerId = node.spec?.providerID;
    if (providerId && !(await this.endInstance(providerId))) return timings.instancePoll;
    await this.release(state.nodesWithId(providerId ?? '')[0] ?? node);
    return undefined;
  }

  /** The conditions that say what the node still waits for, or nothing once its instance may go. */
  private async empty(node: Node, terms: DrainTerms): Promise<ConditionChange[] | undefined> {
    const { cloud, state } = this.context;
    state.assertFresh();
    await this.cordon(node);
    if (!hasCondition(node, 'Ready') && !(await cloud.get(node.spec?.providerID ?? ''))) return undefined;
    const hold = await this.drainer.step(node, terms);
    if (hold) return [{ type: 'Drained', status: 'Unknown', reason: 'Draining', message: hold }];
    const attached = this.context.now() < terms.deadline ? this.volumesToDetach(node) : [];
    if (attached.length === 0) return undefined;
    const message = `still attached: ${listSome(attached)}`;
    return [
      { type: 'Drained', status: 'True' },
      { type: 'VolumesDetached', status: 'Unknown', reason: 'AwaitingVolumeDetachment', message },
    ];
  }

  private async cordon(node: Node): Promise<void> {
    const taints = node.spec?.taints ?? [];
    const isTainted = isDisrupted(taints);
    if (isTainted && node.metadata.labels?.[NO_LOAD_BALANCERS] !== undefined) return;
    await patch(this.context, node, {
      metadata: { labels: { [NO_LOAD_BALANCERS]: 'karpenter' } },
      spec: { taints: isTainted ? taints : [...taints, DISRUPTED_TAINT] },
    });
  }

  /** The volumes of pods that the drain leaves behind never detach, and are not waited for. */
  private volumesToDetach(node: Node): string[] {
    const { state } = this.context;
    const staying = new Set(state.podsOn(nameOf(node)).flatMap((pod) => this.volumesOf(pod)));
    return state
      .attachmentsOn(nameOf(node))
      .flatMap(({ spec }) => spec.source.persistentVolumeName ?? [])
      .filter((volume) => !staying.has(volume))
      .sort();
  }

  private volumesOf(pod: Pod): string[] {
    return (pod.spec.volumes ?? []).flatMap(({ name, persistentVolumeClaim }) => {
      const claimName = persistentVolumeClaim?.claimName ?? `${nameOf(pod)}-${name}`;
      return this.context.state.pvcs.get(claimName, pod.metadata.namespace)?.spec.volumeName ?? [];
    });
  }

  /** Whether all are gone. A claim with no provider ID may still have an instance, from a launch cut short. */
  private async endInstancesOf(claim: NodeClaim): Promise<boolean> {
    try {
      if (claim.status?.providerID) return await this.endInstance(claim.status.providerID);
      // A shortage of capacity can end many claims at once, and none of them needs a listing.
      if (conditionOf(claim, 'Launched')?.reason === NO_CAPACITY) return true;
      const found = (await this.context.cloud.list()).find(({ nodeClaim }) => nodeClaim === nameOf(claim));
      return !found || (await this.endInstance(found.providerId));
    } catch (error) {
      const failure = { status: 'False', reason: 'TerminationFailed', message: messageOf(error) } as const;
      await this.report(claim, [{ type: 'InstanceTerminating', ...failure }]);
      throw error;
    }
  }

  private async endInstance(providerId: string): Promise<boolean> {
    const { cloud } = this.context;
    const instance = await cloud.get(providerId);
    if (!instance) return true;
    if (instance.state === 'shutting-down') return false;
    await cloud.terminate(providerId);
    return (await cloud.get(providerId)) === undefined;
  }

  private async report(claim: NodeClaim, conditions: ConditionChange[]): Promise<void> {
    const { events } = this.context;
    const written = await patchStatus(this.context, claim, {}, conditions);
    const { reason, message } = conditions.at(-1) ?? {};
    if (written !== claim && reason && message) events.normal(claim, reason, message);
  }

  private async release(node: Node | undefined): Promise<void> {
    const { writer, metrics } = this.context;
    const kept = node && (await writer.delete(node));
    if (!kept || !(await removeFinalizer(this.context, kept, TERMINATION_FINALIZER))) return;
    metrics.nodesTerminated.inc({
      nodepool: poolNameOf(kept),
      zone: kept.metadata.labels?.[LABEL.zone] ?? '',
    });
  }

  private async releaseClaim(claim: NodeClaim): Promise<void> {
    const { metrics, logger } = this.context;
    if (!(await removeFinalizer(this.context, claim, TERMINATION_FINALIZER))) return;
    const { [LABEL.capacityType]: capacityType = '', [LABEL.zone]: zone = '' } = claim.metadata.labels ?? {};
    metrics.nodeClaimsTerminated.inc({ nodepool: poolNameOf(claim), capacity_type: capacityType, zone });
    logger.info({ nodeClaim: nameOf(claim), providerId: claim.status?.providerID }, 'terminated');
  }
}

function termsOf(claim: NodeClaim): DrainTerms {
  const { annotations = {}, deletionTimestamp = '' } = claim.metadata;
  const times = { startedAt: Date.parse(deletionTimestamp), deadline: drainDeadline(claim) };
  if (annotations[ANNOTATION.urgent] !== undefined) return { ...times, cause: 'emergency' };
  return { ...times, cause: annotations[ANNOTATION.disruptionReason] === undefined ? 'user' : 'controller' };
}
