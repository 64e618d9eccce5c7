import { isConflict, messageOf } from '../../../kube/index.js';
import type { Node, Pod, PodDisruptionBudget } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import { selects } from '../../../policies/model/selector.js';
import { listSome } from '../../../policies/model/wording.js';
import type { Context } from '../../operator/context.js';
import { inParallel } from '../../operator/running.js';
import { ExpiringSet } from '../../operator/state/expiring-set.js';
import {
  pinnedUntil,
  REPLICA_PATIENCE,
  waitsForSibling,
  workloadOf,
} from '../../plan/disruption/pod-protection.js';
import { currentWave, graceSeconds, isDrainable, isDue } from './drain-order.js';

export interface DrainTerms {
  startedAt: number;
  /** When the node goes, whatever still runs on it. `Infinity` if never. */
  deadline: number;
  /**
   * Who wants the node gone. Replicas with no PDB leave one at a time, unless it is an emergency;
   * for a user, replicas that have nowhere to go take no turns.
   */
  cause: 'emergency' | 'controller' | 'user';
}

const EVICTIONS_AT_ONCE = 8;

export class Drainer {
  /** The cache needs a moment to show an eviction, and the replacement. */
  private readonly justMoved: ExpiringSet;
  private readonly latelyMoved: ExpiringSet;

  constructor(private readonly context: Context) {
    this.justMoved = new ExpiringSet(context.timings.replicaGap, context.now);
    this.latelyMoved = new ExpiringSet(REPLICA_PATIENCE, context.now);
  }

  /** Evicts what may go now. Says what the drain still waits for, or nothing once it is over. */
  async step(node: Node, terms: DrainTerms): Promise<string | undefined> {
    const { state, reader } = this.context;
    // A pod may have bound just before the taint, and not be in the cache yet.
    if (this.drainable(node).length === 0) await state.catchUpOnPods(reader, nameOf(node));
    const now = this.context.now();
    const pods = this.drainable(node);
    const due = pods.filter((pod) => isDue(pod, now, terms.deadline));
    await inParallel(due, EVICTIONS_AT_ONCE, (pod) => this.deleteByDeadline(pod, terms.deadline));
    if (pods.length === 0 || now >= terms.deadline) return undefined;
    const holds: string[] = [];
    const staying = currentWave(pods).filter((pod) => !isDeleting(pod) && !due.includes(pod));
    await inParallel(staying, EVICTIONS_AT_ONCE, async (pod) => {
      const hold = this.whyHeld(pod, terms) ?? (await this.evict(pod));
      if (hold) holds.push(`pod ${keyOf(pod)} ${hold}`);
    });
    return holds.length > 0 ? listSome(holds.sort()) : 'pods are stopping';
  }

  private drainable(node: Node): Pod[] {
    const { state, timings } = this.context;
    return state.podsOn(nameOf(node)).filter((pod) => isDrainable(pod, this.context.now(), timings.stuckPod));
  }

  private whyHeld(pod: Pod, terms: DrainTerms): string | undefined {
    if (pinnedUntil(pod) > this.context.now()) return `has ${ANNOTATION.doNotDisrupt}`;
    const workload = workloadOf(pod);
    if (!workload || terms.cause === 'emergency' || this.budgetsOf(pod).length > 0) return undefined;
    if (this.waitsItsTurn(pod, workload, terms)) {
      return 'has no PodDisruptionBudget, so it waits until its other replicas are Ready';
    }
    this.justMoved.add(workload);
    this.latelyMoved.add(workload);
    return undefined;
  }

  private waitsItsTurn(pod: Pod, workload: string, { cause, startedAt }: DrainTerms): boolean {
    const { state } = this.context;
    const now = this.context.now();
    const takesTurns = (replica: Pod): boolean =>
      cause === 'controller' || !state.unplaceable.has(keyOf(replica));
    if (!takesTurns(pod)) return false;
    if (this.justMoved.has(workload)) return true;
    // A busy workload always has a pod that is starting or stopping, and would hold the drain for ever.
    if (now - startedAt >= REPLICA_PATIENCE && !this.latelyMoved.has(workload)) return false;
    return waitsForSibling(pod, state.replicasOf(workload).filter(takesTurns), now);
  }

  /** Says why the pod stays, if it does. */
  private async evict(pod: Pod): Promise<string | undefined> {
    const { writer, events } = this.context;
    const budgets = this.budgetsOf(pod).map(nameOf).join(', ');
    try {
      const outcome = await writer.evict(pod);
      if (outcome === 'evicted') events.normal(pod, 'Evicted', `Node ${pod.spec.nodeName} is being removed`);
      return outcome === 'blocked'
        ? `is held by PodDisruptionBudget ${budgets || 'or an admission policy'}`
        : undefined;
    } catch (error) {
      // One pod that cannot be evicted, such as one under two budgets, must not hold up the others.
      return `cannot be evicted: ${messageOf(error)}${budgets && ` (PodDisruptionBudgets: ${budgets})`}`;
    }
  }

  private async deleteByDeadline(pod: Pod, deadline: number): Promise<void> {
    const { writer, events } = this.context;
    try {
      await writer.delete(pod, graceSeconds(this.context.now(), deadline));
      events.warning(
        pod,
        'Disrupted',
        `Deleted: the termination grace period of Node ${pod.spec.nodeName} is ending`,
      );
    } catch (error) {
      // The node goes at its deadline even if an admission policy protects the pod.
      if (!isConflict(error)) events.warning(pod, 'FailedDelete', messageOf(error));
    }
  }

  private budgetsOf({ metadata }: Pod): PodDisruptionBudget[] {
    return this.context.state.pdbs
      .list(metadata.namespace)
      .filter(({ spec }) => selects(spec?.selector, metadata.labels));
  }
}
