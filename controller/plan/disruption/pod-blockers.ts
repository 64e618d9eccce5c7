// Why the pods of a node keep it from being drained.
import type { Pace } from '../../../policies/engine/rule.js';
import { allowedDisruptions, blocksAtAnySize } from '../../../policies/model/pdbs.js';
import type { Pod, PodController, PodDisruptionBudget } from '../../../policies/model/kubernetes.js';
import { describeExcess, podExcesses } from '../../../policies/model/limits.js';
import { controllerOf, hasCondition, isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import { isFinished } from '../../../policies/model/pods.js';
import { SelectorIndex } from '../../../policies/model/selector.js';
import { DISRUPTED_TAINT, isTolerated } from '../../../policies/model/taints.js';
import { listSome, quote } from '../../../policies/model/wording.js';
import { groupBy } from '../collections.js';
import type { Snapshot } from '../state/snapshot.js';
import { needsNewHome } from '../state/waiting.js';
import { deploymentNameOf, isEvictable, pinnedUntil, workloadOf } from './pod-protection.js';
import type { Blocker } from './types.js';

export type SingleReplicas = NonNullable<Pace['singleReplicas']>;

export function pinBlocker(pods: readonly Pod[], now: number): Blocker | undefined {
  const pod = pods.find((each) => pinnedUntil(each) > now);
  if (!pod) return undefined;
  const end = new Date(pinnedUntil(pod));
  const until = Number.isNaN(end.getTime()) ? '' : ` until ${end.toISOString()}`;
  return { code: 'DoNotDisrupt', message: `pod ${keyOf(pod)} has karpenter.sh/do-not-disrupt${until}` };
}

/** The planner places no pod that is past a limit on size, so it cannot tell where that pod would go. */
export function sizeBlocker(pods: readonly Pod[]): Blocker | undefined {
  for (const pod of pods) {
    const [excess] = podExcesses(pod);
    if (!excess) continue;
    const message = `the planner skips pod ${keyOf(pod)}: its ${excess.path} ${describeExcess(excess)}`;
    return { code: 'NoReplacement', message };
  }
  return undefined;
}

/** Answers for one snapshot. Each method gives the first blocker among the pods. */
export class PodBlockers {
  private readonly budgets = new Map<string | undefined, SelectorIndex<PodDisruptionBudget>>();
  private readonly deployments: ReadonlyMap<string, PodController>;
  private replicaCounts: Map<string | undefined, number> | undefined;
  private selected: Map<PodDisruptionBudget | undefined, Pod[]> | undefined;

  constructor(
    private readonly snapshot: Snapshot,
    deployments: readonly PodController[] = [],
  ) {
    this.deployments = new Map(deployments.map((deployment) => [keyOf(deployment), deployment]));
    for (const [namespace, budgets] of groupBy(snapshot.pdbs, ({ metadata }) => metadata.namespace)) {
      this.budgets.set(namespace, new SelectorIndex(budgets, ({ spec }) => spec?.selector));
    }
  }

  /**
   * Give it all of a node's pods: a budget over a DaemonSet's holds a drain too. With `lasting`, a budget
   * that is only used up for now is no blocker: the drain waits for it.
   */
  budget(pods: readonly Pod[], { lasting = false } = {}): Blocker | undefined {
    for (const pod of pods.filter((each) => needsNewHome(each) || (isEvictable(each) && !isDeleting(each)))) {
      const [budget, ...others] = this.budgetsOver(pod);
      // The Eviction API asks no budget about a pod that has not started.
      if (!budget || pod.status?.phase === 'Pending') continue;
      if (others.length > 0) {
        const names = listSome([budget, ...others].map(nameOf).sort().map(quote));
        const message = `pod ${keyOf(pod)} is under PodDisruptionBudgets ${names}, and cannot be evicted under more than one`;
        return { code: 'SeveralBudgets', message };
      }
      if (lasting ? !needsEveryPod(budget) : this.allowsEviction(budget, pod)) continue;
      const message = `PodDisruptionBudget ${quote(nameOf(budget))} allows no eviction of pod ${keyOf(pod)}`;
      return { code: 'PodDisruptionBudget', message };
    }
    return undefined;
  }

  admission(pods: readonly Pod[]): Blocker | undefined {
    for (const pod of pods) {
      const [refusal] = controllerOf(pod) ? this.snapshot.guardrails.refusals(pod) : [];
      if (!refusal) continue;
      const { rule, path, message } = refusal;
      return {
        code: 'AdmissionRefused',
        message: `the replacement of pod ${keyOf(pod)} would be refused: [${rule}] ${path}: ${message}`,
      };
    }
    return undefined;
  }

  single(pods: readonly Pod[], treatment: SingleReplicas): Blocker | undefined {
    if (treatment === 'Evict') return undefined;
    const bare = pods.find((pod) => !controllerOf(pod));
    if (bare)
      return { code: 'UnmanagedPod', message: `pod ${keyOf(bare)} has no controller to make it again` };
    for (const pod of pods.filter((each) => this.isSingle(each))) {
      const why = treatment === 'Leave' ? 'policy says to leave it' : this.whyNoSurge(pod);
      if (why)
        return { code: 'SingleReplica', message: `${workloadOf(pod)} has one Ready replica, and ${why}` };
    }
    return undefined;
  }

  /** A surge ends in an eviction, so a pod that may not be evicted is left to the drain. */
  toSurge(pods: readonly Pod[]): Pod[] {
    const mayGo = (pod: Pod): boolean =>
      pinnedUntil(pod) <= this.snapshot.now && this.budgetsOver(pod).length < 2;
    return pods.filter((pod) => this.isSingle(pod) && !this.whyNoSurge(pod) && mayGo(pod));
  }

  /** Whether it alone serves: a pod that is not Ready is down already. */
  private isSingle(pod: Pod): boolean {
    const workload = workloadOf(pod);
    if (!workload || !hasCondition(pod, 'Ready')) return false;
    this.replicaCounts ??= countReplicas(this.snapshot.pods);
    return this.replicaCounts.get(workload) === 1;
  }

  private whyNoSurge(pod: Pod): string | undefined {
    const deployment = this.deployments.get(`${pod.metadata.namespace}/${deploymentNameOf(pod) ?? ''}`);
    if (!deployment) return 'only a Deployment can start a second pod first';
    const { type, rollingUpdate } = deployment.spec.strategy ?? {};
    if (type === 'Recreate' || /^0+%?$/.test(String(rollingUpdate?.maxSurge))) {
      return 'its strategy allows no second pod';
    }
    if (isTolerated(DISRUPTED_TAINT, pod.spec.tolerations)) return 'a second pod might land on the same node';
    const hasClaim = pod.spec.volumes?.some((volume) => volume.persistentVolumeClaim);
    return hasClaim ? 'a second pod might not get its volume' : undefined;
  }

  private budgetsOver({ metadata }: Pod): PodDisruptionBudget[] {
    return this.budgets.get(metadata.namespace)?.selecting(metadata.labels) ?? [];
  }

  private allowsEviction(budget: PodDisruptionBudget, pod: Pod): boolean {
    const {
      disruptionsAllowed = this.workOut(budget),
      currentHealthy = 0,
      desiredHealthy = 0,
    } = budget.status ?? {};
    if (disruptionsAllowed > 0) return true;
    if (hasCondition(pod, 'Ready')) return false;
    const isBudgetMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
    return isBudgetMet || budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow';
  }

  /** For a budget that was read from a file, and has no status. */
  private workOut(budget: PodDisruptionBudget): number {
    this.selected ??= groupBy(this.snapshot.pods.filter(isLive), (pod) => this.budgetsOver(pod)[0]);
    const pods = this.selected.get(budget) ?? [];
    return allowedDisruptions(budget, pods.length, pods.filter((pod) => hasCondition(pod, 'Ready')).length);
  }
}

function isLive(pod: Pod): boolean {
  return !isFinished(pod) && !isDeleting(pod);
}

function needsEveryPod(budget: PodDisruptionBudget): boolean {
  const { expectedPods = 0, desiredHealthy = 0 } = budget.status ?? {};
  return blocksAtAnySize(budget) || (expectedPods > 0 && desiredHealthy >= expectedPods);
}

function countReplicas(pods: readonly Pod[]): Map<string | undefined, number> {
  const serving = pods.filter((pod) => isLive(pod) && hasCondition(pod, 'Ready'));
  return new Map([...groupBy(serving, workloadOf)].map(([workload, all]) => [workload, all.length]));
}
