// Evicts a node's pods, in order, and deletes those that the node's deadline will not wait for.
import { isConflict, messageOf } from '../../../kube/index.js';
import { MINUTE, SECOND } from '../../../policies/model/duration.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { hasCondition, isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import { isCritical, isDaemonPod, workloadOf } from '../../../policies/model/pods.js';
import { listSome } from '../../../policies/model/wording.js';
import type { Context } from '../../operator/context.js';
import { inParallel } from '../../operator/running.js';
import { ExpiringSet } from '../../operator/state/expiring-set.js';
import { allLowest } from '../../../policies/model/collections.js';
import { doNotDisruptUntil, gracePeriodOf, isEvictable } from '../../plan/state/eviction.js';
import { evictPod, pdbNamesOf, WRITES_AT_ONCE } from './actions.js';
import { evictionPaceOf } from './eviction-pace.js';

/** A replica that takes longer than this to start or stop holds up no other, so that a drain ends. */
const REPLICA_PATIENCE = 5 * MINUTE;

export interface DrainTerms {
  startedAt: number;
  /** When the node goes, whatever still runs on it. `Infinity` if never. */
  deadline: number;
  /**
   * Who wants the node gone. Replicas with no PDB leave one at a time, unless it is an emergency.
   * For a user, replicas that have nowhere to go take no turns.
   */
  cause: 'emergency' | 'controller' | 'user';
}

export class Drainer {
  /** Workloads that have just lost a replica. The cache needs a moment to show that, and the replacement. */
  private readonly justEvicted: ExpiringSet;
  private readonly latelyEvicted: ExpiringSet;

  constructor(private readonly context: Context) {
    this.justEvicted = new ExpiringSet(context.timings.replicaGap, context.now);
    this.latelyEvicted = new ExpiringSet(REPLICA_PATIENCE, context.now);
  }

  /** Evicts what may go now. Says what the drain still waits for, or nothing once it is over. */
  async step(node: Node, terms: DrainTerms): Promise<string | undefined> {
    const { state, reader } = this.context;
    // A pod may have bound just before the taint, and not be in the cache yet.
    if (this.drainable(node).length === 0) await state.catchUpOnPods(reader, nameOf(node));
    const now = this.context.now();
    const pods = this.drainable(node);
    const due = pods.filter((pod) => isDue(pod, now, terms.deadline));
    await inParallel(due, WRITES_AT_ONCE, (pod) => this.deleteByDeadline(pod, terms.deadline));
    if (pods.length === 0 || now >= terms.deadline) return undefined;
    const holds: string[] = [];
    const toEvict = firstToEvict(pods).filter((pod) => !isDeleting(pod) && !due.includes(pod));
    const evict = async (pod: Pod): Promise<void> => {
      const hold = await this.evict(pod, terms);
      if (hold) holds.push(hold);
    };
    // Those in doubt go last and singly: the answers before may lift the doubt, or hand the turn on.
    const inDoubt: Pod[] = [];
    await inParallel(toEvict, WRITES_AT_ONCE, async (pod) =>
      evictionPaceOf(this.context).takesTurns(pod) ? inDoubt.push(pod) : evict(pod),
    );
    for (const pod of inDoubt) await evict(pod);
    if (holds.length > 0) return listSome(holds.sort());
    return `pods are stopping: ${listSome(firstToEvict(pods).map(keyOf).sort())}`;
  }

  private drainable(node: Node): Pod[] {
    const { state, timings, now } = this.context;
    return state.podsOn(nameOf(node)).filter((pod) => isDrainable(pod, now(), timings.stuckPod));
  }

  /** Says why the pod stays, if it does. */
  private async evict(pod: Pod, terms: DrainTerms): Promise<string | undefined> {
    const { context } = this;
    const pdbs = pdbNamesOf(context, pod);
    const workload = workloadOf(pod);
    if (workload && !pdbs && doNotDisruptUntil(pod) <= context.now()) {
      if (terms.cause !== 'emergency' && this.waitsItsTurn(pod, workload, terms))
        return `pod ${keyOf(pod)} has no PodDisruptionBudget, so it waits until its other replicas are Ready`;
      this.justEvicted.add(workload);
      this.latelyEvicted.add(workload);
    }
    try {
      return await evictPod(
        context,
        pod,
        `Node ${pod.spec.nodeName} is being removed`,
        terms.cause === 'emergency',
      );
    } catch (error) {
      // One pod that cannot be evicted must not hold up the others.
      return `pod ${keyOf(pod)} cannot be evicted: ${messageOf(error)}`;
    }
  }

  /** A Ready replica waits while another is stopping or starting. */
  private waitsItsTurn(pod: Pod, workload: string, { cause, startedAt }: DrainTerms): boolean {
    const { state } = this.context;
    const now = this.context.now();
    const takesTurns = (replica: Pod): boolean =>
      cause === 'controller' || !state.unplaceable.has(keyOf(replica));
    if (!takesTurns(pod)) return false;
    if (this.justEvicted.has(workload)) return true;
    // A busy workload always has a pod that is starting or stopping, and would hold the drain for ever.
    if (now - startedAt >= REPLICA_PATIENCE && !this.latelyEvicted.has(workload)) return false;
    const others = state.replicasOf(workload).filter(takesTurns);
    return hasCondition(pod, 'Ready') && others.some((replica) => isStartingOrStopping(replica, now));
  }

  private async deleteByDeadline(pod: Pod, deadline: number): Promise<void> {
    const { writer, events, now } = this.context;
    try {
      await writer.delete(pod, graceSeconds(now(), deadline));
      const message = `Deleted: the termination grace period of Node ${pod.spec.nodeName} is ending`;
      events.warning(pod, 'Disrupted', message);
    } catch (error) {
      // The node goes at its deadline even if an admission policy protects the pod.
      if (!isConflict(error)) events.warning(pod, 'FailedDelete', messageOf(error));
    }
  }
}

function isStartingOrStopping(pod: Pod, now: number): boolean {
  const { creationTimestamp, deletionTimestamp } = pod.metadata;
  const since = Date.parse(deletionTimestamp ?? creationTimestamp ?? '');
  return (isDeleting(pod) || !hasCondition(pod, 'Ready')) && now - since < REPLICA_PATIENCE;
}

/** Whether a drain waits for the pod. It gives up on one that is long past its deletion time. */
export function isDrainable(pod: Pod, now: number, stuckAfter: number): boolean {
  return isEvictable(pod) && !(now > Date.parse(pod.metadata.deletionTimestamp ?? '') + stuckAfter);
}

/** The first group that has any pods, of: ordinary, daemon, critical, critical daemon. */
export function firstToEvict(pods: readonly Pod[]): Pod[] {
  return allLowest(pods, (pod) => Number(isDaemonPod(pod)) + 2 * Number(isCritical(pod.spec)));
}

/** Whether a pod must be deleted now to get its own grace period before the node's deadline. */
export function isDue(pod: Pod, now: number, deadline: number): boolean {
  const { deletionTimestamp } = pod.metadata;
  // A deletion time is rounded to the second, and a shorter grace period than one is a forced deletion.
  if (deletionTimestamp) return Date.parse(deletionTimestamp) > Math.max(deadline, now) + 2 * SECOND;
  return now >= deadline - gracePeriodOf(pod);
}

export function graceSeconds(now: number, deadline: number): number {
  return Math.max(1, Math.ceil((deadline - now) / SECOND));
}
