// Tries out a pool's remedy. A plan names only the first obstacle, so this plans again after each change,
// until the pods have a place.
import type { Change } from '../../controller/plan/provision-plan.js';
import { CODES } from '../../controller/plan/scheduling/explain.js';
import { catalogIn, find, type Snapshot } from '../../controller/plan/state/snapshot.js';
import { unique } from '../../policies/model/collections.js';
import type { NodePool } from '../../policies/model/karpenter.js';
import type { Labels, NodeSelectorRequirement, Pod, Taint } from '../../policies/model/kubernetes.js';
import { canonicalLabel } from '../../policies/model/labels.js';
import { controllerOf, keyOf, withValue } from '../../policies/model/objects.js';
import { poolRequirements } from '../../policies/model/pools.js';
import { formatSelector } from '../../policies/model/requirement.js';
import { formatAmount, parseAmount } from '../../policies/model/resources.js';
import { formatTaint } from '../../policies/model/taints.js';
import { outcomeOf } from '../plan/outcome.js';
import type { PoolRefusal } from '../plan/remedies.js';

/** The pools that came nearest are tried, and the others show their first obstacle. */
const POOLS_TO_TRY = 3;
/** Each try plans the whole cluster, so a large one gets few. */
const PODS_TO_PLAN = 300_000;
const TRIES = { least: 3, most: 100 };

export interface Advice extends PoolRefusal {
  /** All that was found to be needed, in order. */
  steps: string[];
  /** Whether a plan with all the steps taken gave the pods a place. */
  isEnough: boolean;
}

/** A snapshot with a change made. A later step with the same `topic` replaces this one. */
interface Step {
  snapshot: Snapshot;
  text: string;
  topic?: string;
}

export function describeAdvice({ nodePool, reason, steps, isEnough, change }: Advice): string[] {
  const verdict = isEnough
    ? [`With ${steps.length > 1 ? 'these changes' : 'that'}, the plan finds a place.`]
    : change
      ? ['More may be needed after that.']
      : [];
  return [`Pool ${nodePool}: ${reason}.`, ...[...steps, ...verdict].map((line) => `  ${line}`)];
}

export class RemedyTester {
  private triesLeft: number;

  constructor(private readonly snapshot: Snapshot) {
    this.triesLeft = Math.min(TRIES.most, Math.max(TRIES.least, PODS_TO_PLAN / snapshot.pods.length));
  }

  /** For pods that were refused for the same reasons. The nearest pool comes first. */
  adviceFor(pods: readonly string[], refusals: readonly PoolRefusal[]): Advice[] {
    const nearness = ({ code }: PoolRefusal): number => CODES.findIndex((each) => each === code);
    return refusals
      .toSorted((a, b) => nearness(b) - nearness(a))
      .map((refusal, index) => ({
        ...refusal,
        ...(index < POOLS_TO_TRY ? this.follow(new Set(pods), refusal) : untried([], refusal)),
      }));
  }

  private follow(pods: ReadonlySet<string>, first: PoolRefusal): Pick<Advice, 'steps' | 'isEnough'> {
    const steps = new Map<string, string>();
    let { snapshot } = this;
    let refusal: PoolRefusal | undefined = first;
    while (refusal) {
      const step: Step | undefined = this.triesLeft >= 1 ? this.take(refusal, snapshot, pods) : undefined;
      if (!step || (!step.topic && steps.has(step.text))) return untried([...steps.values()], refusal);
      this.triesLeft--;
      steps.set(step.topic ?? step.text, step.text);
      snapshot = step.snapshot;
      const report = outcomeOf(snapshot).unschedulable.find(({ pod }) => pods.has(pod));
      if (!report) return { steps: [...steps.values()], isEnough: true };
      refusal = report.pools?.find(({ nodePool }) => nodePool === first.nodePool);
    }
    return { steps: [...steps.values()], isEnough: false };
  }

  private take(
    { nodePool, change, remedy = '' }: PoolRefusal,
    snapshot: Snapshot,
    pods: ReadonlySet<string>,
  ): Step | undefined {
    const pool = find(snapshot.nodePools, nodePool);
    if (!change || !pool) return undefined;
    if ('tolerate' in change) return tolerating(snapshot, pods, change.tolerate);
    const withPool = (changed: NodePool): Snapshot => ({
      ...snapshot,
      nodePools: snapshot.nodePools.map((each) => (each === pool ? changed : each)),
    });
    if ('allow' in change) return { snapshot: withPool(allowing(pool, change.allow)), text: remedy };
    if ('launch' in change) {
      const type = catalogIn(snapshot, pool.spec.template.spec.nodeClassRef)?.byName.get(change.launch);
      const needed = neededFor(pool, type?.labels ?? {});
      const text = `Let the pool launch ${change.launch}: allow ${needed.map(formatSelector).join(' and ')}.`;
      return { snapshot: withPool(needed.reduce((widened, each) => allowing(widened, [each]), pool)), text };
    }
    if ('lowerMinValues' in change) {
      const { lowerMinValues: key, to } = change;
      const lowered = requirementsOf(pool).map((each) =>
        isOn(key)(each) && each.minValues ? { ...each, minValues: to } : each,
      );
      const text = `Lower minValues on ${key} to ${to}.`;
      return { snapshot: withPool(withRequirements(pool, lowered)), text, topic: `minValues ${key}` };
    }
    if (!('raise' in change)) return undefined;
    const raised = raising(pool, find(this.snapshot.nodePools, nodePool) ?? pool, change);
    return raised && { ...raised, snapshot: withPool(raised.pool) };
  }
}

/** The steps so far, and then an obstacle whose remedy is only words. */
function untried(steps: string[], { reason, remedy }: PoolRefusal): Pick<Advice, 'steps' | 'isEnough'> {
  const next = steps.length > 0 ? [`Then ${reason}.`] : [];
  return { steps: [...steps, ...next, ...(remedy ? [remedy] : [])], isEnough: false };
}

/** A user changes the workload, so all its waiting pods get the toleration. */
function tolerating(snapshot: Snapshot, keys: ReadonlySet<string>, taint: Taint): Step {
  const ownerOf = (pod: Pod): string => {
    const owner = controllerOf(pod);
    return owner ? `${owner.kind} ${pod.metadata.namespace}/${owner.name}` : keyOf(pod);
  };
  const owners = new Set(snapshot.pods.filter((pod) => keys.has(keyOf(pod))).map(ownerOf));
  const toleration = { key: taint.key, value: taint.value, effect: taint.effect };
  const pods = snapshot.pods.map((pod) =>
    owners.has(ownerOf(pod))
      ? withValue(pod, 'spec.tolerations', [...(pod.spec.tolerations ?? []), toleration])
      : pod,
  );
  return { snapshot: { ...snapshot, pods }, text: `Add a toleration for ${formatTaint(taint)}.` };
}

function requirementsOf(pool: NodePool): readonly NodeSelectorRequirement[] {
  return pool.spec.template.spec.requirements ?? [];
}

function withRequirements(pool: NodePool, requirements: readonly NodeSelectorRequirement[]): NodePool {
  return withValue(pool, 'spec.template.spec.requirements', requirements);
}

function isOn(key: string): (selector: { key: string }) => boolean {
  return (selector) => canonicalLabel(selector.key) === key;
}

/** The labels of an instance type that the pool rules out. */
function neededFor(pool: NodePool, labels: Labels): NodeSelectorRequirement[] {
  return Object.entries(labels)
    .filter(([key, value]) => !poolRequirements(pool).allows(key, value))
    .map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

/** `wanted` are all on one label. A list of values gets longer, and any other requirement on it is dropped. */
function allowing(pool: NodePool, wanted: readonly NodeSelectorRequirement[]): NodePool {
  const { key = '', operator, values = [] } = wanted[0] ?? {};
  const offered = poolRequirements(pool).get(key);
  const { minValues } = offered ?? {};
  const widened: readonly NodeSelectorRequirement[] =
    offered && !offered.complement && operator === 'In'
      ? [{ key, operator, values: unique([...offered.values, ...values]), minValues }]
      : offered && operator !== 'DoesNotExist'
        ? [{ key, operator: 'Exists', minValues }]
        : offered
          ? []
          : wanted;
  const labels = Object.entries(pool.spec.template.metadata?.labels ?? {}).filter(
    ([name]) => !isOn(key)({ key: name }),
  );
  const unlabelled = withValue(pool, 'spec.template.metadata.labels', Object.fromEntries(labels));
  return withRequirements(unlabelled, [
    ...requirementsOf(pool).filter((each) => !isOn(key)(each)),
    ...widened,
  ]);
}

/** Other pods may take what is added, so each further raise at least doubles it. */
function raising(
  pool: NodePool,
  original: NodePool,
  { raise, by }: Extract<Change, { raise: string }>,
): (Omit<Step, 'snapshot'> & { pool: NodePool }) | undefined {
  const name = Object.keys(pool.spec.limits ?? {}).find((each) => raise.startsWith(`spec.limits.${each} `));
  if (name === undefined) return undefined;
  const [present, first] = [pool, original].map(({ spec }) => parseAmount(name, spec.limits?.[name])) as [
    number,
    number,
  ];
  const to = formatAmount(name, present + Math.max(by, present - first));
  const raised = withValue(pool, 'spec.limits', { ...pool.spec.limits, [name]: to });
  return { pool: raised, text: `Raise spec.limits.${name} to ${to}.`, topic: `limit ${name}` };
}
