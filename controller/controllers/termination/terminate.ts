// Behind the finalizer: cordon, drain, wait for volumes, terminate, and let go once the instance is gone.
import { messageOf } from '../../../kube/index.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { conditionOf, hasCondition, nameOf } from '../../../policies/model/objects.js';
import { isDisrupted } from '../../../policies/model/taints.js';
import { listSome } from '../../../policies/model/wording.js';
import { NO_CAPACITY, poolNameOf, TERMINATION_FINALIZER } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import { type ConditionChange, patchStatus, removeFinalizer } from '../../operator/writes.js';
import { pvcNamesOf } from '../../plan/constraints/volumes.js';
import { drainDeadline } from '../../plan/state/eviction.js';
import { NO_LOAD_BALANCERS, setDisruptedTaint } from './actions.js';
import { Drainer, type DrainTerms } from './drain.js';
import { CrdCheck, isKept, keepNode } from './lost-crds.js';

const EMPTIED = ['Drained', 'VolumesDetached'].map((type): ConditionChange => ({ type, status: 'True' }));

/** Each method takes a termination as far as it can go now, and says how many milliseconds to wait. */
export class Terminator {
  private readonly drainer: Drainer;
  private readonly crds: CrdCheck;

  constructor(private readonly context: Context) {
    this.drainer = new Drainer(context);
    this.crds = new CrdCheck(context);
  }

  async finalizeNodeClaim(nodeClaim: NodeClaim): Promise<number | undefined> {
    if (!nodeClaim.metadata.finalizers?.includes(TERMINATION_FINALIZER)) return undefined;
    const { state, timings } = this.context;
    const node = state.nodeOf(nodeClaim);
    const isPastDrain = hasCondition(nodeClaim, 'InstanceTerminating');
    const terms = termsOf(nodeClaim);
    // A node that never registered has no pods, and one in an emergency is lost anyway.
    if (node && !isPastDrain && terms.cause !== 'emergency' && hasCondition(nodeClaim, 'Registered')) {
      const { lost, isEarly } = await this.crds.judge(nodeClaim);
      if (lost || isKept(node)) {
        await keepNode(this.context, node, lost ?? 'NodeClaim');
        return void (await removeFinalizer(this.context, nodeClaim, TERMINATION_FINALIZER));
      }
      if (isEarly) return timings.drainPoll;
    }
    const waiting = node && !isPastDrain ? await this.drain(node, terms) : undefined;
    if (waiting) {
      await this.report(nodeClaim, waiting);
      return timings.drainPoll;
    }
    if (!(await this.terminateInstancesOf(nodeClaim))) {
      await this.report(nodeClaim, [...EMPTIED, { type: 'InstanceTerminating', status: 'True' }]);
      return timings.instancePoll;
    }
    await this.releaseNode(state.nodeOf(nodeClaim));
    await this.releaseNodeClaim(nodeClaim);
    return undefined;
  }

  /** For a node that has no NodeClaim. */
  async finalizeNode(node: Node): Promise<number | undefined> {
    const { timings, state, cloud } = this.context;
    const { lost, isEarly } = await this.crds.judge(node);
    if ((lost || isEarly) && (await cloud.get(node.spec?.providerID ?? ''))) {
      if (lost) await keepNode(this.context, node, lost);
      return timings.drainPoll;
    }
    const startedAt = Date.parse(node.metadata.deletionTimestamp ?? '');
    if (await this.drain(node, { startedAt, deadline: Infinity, cause: 'user' })) return timings.drainPoll;
    const providerId = node.spec?.providerID;
    if (providerId && !(await this.terminateInstance(providerId))) return timings.instancePoll;
    await this.releaseNode(state.nodesWithId(providerId ?? '')[0] ?? node);
    return undefined;
  }

  /** The conditions that say what the node still waits for, or nothing once its instance may go. */
  private async drain(node: Node, terms: DrainTerms): Promise<ConditionChange[] | undefined> {
    const { cloud, state } = this.context;
    state.assertFresh();
    const isCordoned =
      isDisrupted(node.spec?.taints) && node.metadata.labels?.[NO_LOAD_BALANCERS] !== undefined;
    if (!isCordoned) await setDisruptedTaint(this.context, node, true, { [NO_LOAD_BALANCERS]: 'karpenter' });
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
    const { pvcs } = this.context.state;
    return pvcNamesOf(pod).flatMap((name) => pvcs.get(name, pod.metadata.namespace)?.spec.volumeName ?? []);
  }

  /** Whether all are gone. A NodeClaim with no provider ID may still have an instance, from a launch cut short. */
  private async terminateInstancesOf(nodeClaim: NodeClaim): Promise<boolean> {
    try {
      if (nodeClaim.status?.providerID) return await this.terminateInstance(nodeClaim.status.providerID);
      // A shortage of capacity can end many NodeClaims at once, and none of them needs a listing.
      if (conditionOf(nodeClaim, 'Launched')?.reason === NO_CAPACITY) return true;
      const found = (await this.context.cloud.list()).find(
        (instance) => instance.nodeClaim === nameOf(nodeClaim),
      );
      return !found || (await this.terminateInstance(found.providerId));
    } catch (error) {
      const failure = { status: 'False', reason: 'TerminationFailed', message: messageOf(error) } as const;
      await this.report(nodeClaim, [...EMPTIED, { type: 'InstanceTerminating', ...failure }]);
      throw error;
    }
  }

  private async terminateInstance(providerId: string): Promise<boolean> {
    const { cloud } = this.context;
    const instance = await cloud.get(providerId);
    if (!instance) return true;
    if (instance.state === 'shutting-down') return false;
    await cloud.terminate(providerId);
    return (await cloud.get(providerId)) === undefined;
  }

  private async report(nodeClaim: NodeClaim, conditions: ConditionChange[]): Promise<void> {
    const { events } = this.context;
    const written = await patchStatus(this.context, nodeClaim, {}, conditions);
    const { reason, message } = conditions.at(-1) ?? {};
    if (written !== nodeClaim && reason && message) events.normal(nodeClaim, reason, message);
  }

  private async releaseNode(node: Node | undefined): Promise<void> {
    const { writer, metrics } = this.context;
    const kept = node && (await writer.delete(node));
    if (!kept || !(await removeFinalizer(this.context, kept, TERMINATION_FINALIZER))) return;
    metrics.nodesTerminated.inc({
      nodepool: poolNameOf(kept),
      zone: kept.metadata.labels?.[LABEL.zone] ?? '',
    });
  }

  private async releaseNodeClaim(nodeClaim: NodeClaim): Promise<void> {
    const { metrics, logger } = this.context;
    if (!(await removeFinalizer(this.context, nodeClaim, TERMINATION_FINALIZER))) return;
    const { [LABEL.capacityType]: capacityType = '', [LABEL.zone]: zone = '' } =
      nodeClaim.metadata.labels ?? {};
    metrics.nodeClaimsTerminated.inc({ nodepool: poolNameOf(nodeClaim), capacity_type: capacityType, zone });
    logger.info({ nodeClaim: nameOf(nodeClaim), providerId: nodeClaim.status?.providerID }, 'terminated');
  }
}

function termsOf(nodeClaim: NodeClaim): DrainTerms {
  const { annotations = {}, deletionTimestamp = '' } = nodeClaim.metadata;
  const times = { startedAt: Date.parse(deletionTimestamp), deadline: drainDeadline(nodeClaim) };
  if (annotations[ANNOTATION.urgent] !== undefined) return { ...times, cause: 'emergency' };
  return { ...times, cause: annotations[ANNOTATION.disruptionReason] === undefined ? 'user' : 'controller' };
}
