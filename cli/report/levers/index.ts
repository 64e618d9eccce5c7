// Pulls the levers one after another, and prices a plan for each.
import { isReschedulable } from '../../../controller/plan/state/eviction.js';
import type { Snapshot } from '../../../controller/plan/state/snapshot.js';
import type { Work } from '../../../controller/plan/work.js';
import type { World } from '../../../policies/engine/policy-set.js';
import { compareText, groupBy } from '../../../policies/model/collections.js';
import type { Pod, PodController } from '../../../policies/model/kubernetes.js';
import { requiring } from '../../../policies/model/node-affinity.js';
import { nameOf } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { addResources, fitsIn } from '../../../policies/model/resources.js';
import { count, listSome } from '../../../policies/model/wording.js';
import { titleOf } from '../../plan/pods.js';
import { priceOf } from '../bill.js';
import { instanceTypeOf, type RunningNode } from '../nodes.js';
import type { Lever, Recommendation, Report, Saving } from '../report.js';
import { type Owners, splitId } from '../workloads.js';
import { blockersOf, whyFixed } from './blockers.js';
import { ARM64, asSized, blindTo, type Freedom, lastingPinsOn, resized, spotIn, widened } from './changes.js';
import { type Arrangement, totalOf, whatIf } from './what-if.js';

/** Sums of prices differ in their last digits with the order of adding. */
const LEAST_SAVING = 1e-9;

export interface LeverInput extends Owners {
  snapshot: Snapshot;
  nodes: readonly RunningNode[];
  /** With every policy of the cluster enforced. */
  world: World;
  recommendations: readonly Recommendation[];
  onLever: (lever: Lever) => void;
}

export type Savings = Pick<Report, 'savings' | 'blockers' | 'staying' | 'warnings'>;

export function* savingsOf(input: LeverInput): Work<Savings> {
  const { snapshot, nodes, recommendations } = input;
  const levers = new Levers(input);
  const movable = nodes.filter(
    ({ name, pricePerHour }) => pricePerHour !== undefined && !levers.fixed.has(name),
  );
  const blockers = blockersOf(movable, snapshot, input);
  const blocked = new Set(blockers.flatMap((blocker) => blocker.nodes));
  const savings = [
    yield* levers.repack(blocked),
    yield* levers.unblock(blockers.length, blocked.size),
    ...(recommendations.length > 0 ? [yield* levers.rightsize()] : []),
    yield* levers.free('spot', levers.spot, 'They must bear the loss of a node at two minutes’ notice.'),
    yield* levers.free('arm64', ARM64, 'They and the DaemonSets need arm64 images, which was not checked.'),
  ];
  const staying = [...levers.fixed, ...levers.stuck].map(([node, reason]) => ({ node, reason }));
  return {
    savings,
    blockers,
    staying: staying.sort((a, b) => compareText(a.node, b.node)),
    warnings: levers.warnings,
  };
}

/** The cluster as the levers so far leave it. */
class Levers {
  /** By the node's name, why it is in no plan. */
  readonly fixed = new Map<string, string>();
  /** Likewise, for the nodes that both the last plan and the best one keep for some pod. */
  stuck: [string, string][] = [];
  readonly warnings: string[] = [];
  readonly spot: Freedom;
  private snapshot: Snapshot;
  private best: Arrangement;
  private readonly nodeNamed: ReadonlyMap<string | undefined, RunningNode>;
  /** For each kind of node, the workloads that may now use it. */
  private readonly freed: Map<Freedom, Set<string>>;

  constructor(private readonly input: LeverInput) {
    const { snapshot, nodes, world } = input;
    this.nodeNamed = new Map(nodes.map((node) => [node.name, node]));
    this.snapshot = {
      ...snapshot,
      pods: snapshot.pods.filter(({ spec }) => this.nodeNamed.has(spec.nodeName)),
    };
    this.spot = spotIn(snapshot, world);
    this.freed = new Map([this.spot, ARM64].map((freedom) => [freedom, new Set()]));
    const kept = nodes.filter(({ pricePerHour }) => pricePerHour !== undefined);
    this.best = { kept, launches: [], stuck: new Map() };
    for (const node of this.best.kept) {
      const reason = whyFixed(node, snapshot);
      if (reason) this.fixed.set(node.name, reason);
    }
  }

  *repack(blocked: ReadonlySet<string>): Work<Saving> {
    const needs =
      'Let consolidation move the pods to well-chosen nodes. Each keeps its requests and its architecture, and none moves to spot.';
    return { ...(yield* this.pull('repack', { blocked })), needs };
  }

  *unblock(blockers: number, nodes: number): Work<Saving> {
    const needs =
      blockers > 0
        ? `Clear ${count(blockers, 'blocker')} of consolidation, on ${count(nodes, 'node')}.`
        : 'Nothing blocks consolidation.';
    return { ...(yield* this.pull('unblock', { changes: blockers > 0 })), needs };
  }

  *rightsize(): Work<Saving> {
    const { recommendations, workloadIdOf } = this.input;
    const byWorkload = groupBy(recommendations, ({ kind, workload }) => `${kind} ${workload}`);
    let isRaised = false;
    const pods = this.snapshot.pods.map((pod): Pod => {
      const recommended = byWorkload.get(workloadIdOf(pod));
      if (!recommended) return pod;
      const spec = resized(pod.spec, recommended);
      isRaised ||= !fitsIn(podSize(spec), podSize(pod.spec));
      return asSized(pod, spec);
    });
    const daemonSets = this.snapshot.daemonSets.map((daemonSet): PodController => {
      const { template } = daemonSet.spec;
      const spec = resized(template.spec, byWorkload.get(titleOf(daemonSet)) ?? []);
      return { ...daemonSet, spec: { ...daemonSet.spec, template: { ...template, spec } } };
    });
    this.snapshot = { ...this.snapshot, pods, daemonSets };
    const isOutgrown = isRaised && !(this.best.launches.length === 0 && this.fitWhereTheyAre(pods));
    const workloads = [...byWorkload.keys()].sort().map(splitId);
    const needs = `Give ${count(workloads.length, 'workload')} the recommended requests, those that must rise too.`;
    return { ...(yield* this.pull('rightsize', { isOutgrown })), needs, workloads };
  }

  *free(lever: Lever, freedom: Freedom, caution: string): Work<Saving> {
    const { nodePools, pods, daemonSets } = this.snapshot;
    const isHeld = ({ spec }: Pod): boolean => {
      const node = this.nodeNamed.get(spec.nodeName);
      return node?.pricePerHour !== undefined && freedom.pinOn(node).length > 0;
    };
    const judged = [...groupBy(pods.filter(isReschedulable), this.input.workloadIdOf)]
      .filter(([, own]) => own.some(isHeld))
      .map(([id, own]) => ({ id, reason: freedom.whyNot(id, own) }))
      .sort((a, b) => compareText(a.id, b.id));
    const allowed = judged.filter(({ reason }) => !reason).map(({ id }) => id);
    const excluded = judged.flatMap(({ id, reason }) => (reason ? { ...splitId(id), reason } : []));
    if (allowed.length === 0)
      return {
        ...(yield* this.pull(lever, { changes: false })),
        needs: `No other workload can move to ${freedom.value}.`,
        excluded,
      };

    this.freed.set(freedom, new Set(allowed));
    // Or the plan would save by leaving out an agent that runs on every node today.
    const isNew = this.input.nodes.every((node) => freedom.pinOn(node).length > 0);
    this.snapshot = {
      ...this.snapshot,
      nodePools: nodePools.map((pool) => widened(pool, freedom)),
      daemonSets: daemonSets.map((daemonSet) => (isNew ? blindTo(freedom, daemonSet) : daemonSet)),
    };
    const saving = yield* this.pull(lever, {});
    const used = new Set(this.best.launches.map(({ nodePool }) => nodePool));
    const changed = nodePools.filter(
      (pool, at) => pool !== this.snapshot.nodePools[at] && used.has(nameOf(pool)),
    );
    const inPools = changed.length > 0 ? `, and allow it in NodePool ${listSome(changed.map(nameOf))}` : '';
    const needs = `Let ${count(allowed.length, 'workload')} run on ${freedom.value}${inPools}. ${caution}`;
    return { ...saving, needs, workloads: allowed.map(splitId), excluded };
  }

  /** A plan that is no cheaper is not taken, unless the pods have outgrown the one before. */
  private *pull(
    lever: Lever,
    {
      changes = true,
      isOutgrown = false,
      blocked = [],
    }: { changes?: boolean; isOutgrown?: boolean; blocked?: Iterable<string> },
  ): Work<Omit<Saving, 'needs'>> {
    const before = totalOf(this.best);
    if (changes) {
      this.input.onLever(lever);
      const snapshot = { ...this.snapshot, pods: this.snapshot.pods.map((pod) => this.pinned(pod)) };
      const held = new Set([...this.fixed.keys(), ...blocked]);
      const arrangement = yield* whatIf(snapshot, this.input.nodes, held);
      if (!arrangement)
        this.warnings.push(`No plan for the lever ${lever} placed every pod, so it counts for nothing.`);
      else if (isOutgrown || totalOf(arrangement) < before - LEAST_SAVING) this.best = arrangement;
      const isKept = new Set(this.best.kept.map(({ name }) => name));
      this.stuck = [...(arrangement?.stuck ?? [])].filter(([name]) => isKept.has(name));
    }
    const { kept, launches } = this.best;
    const pricePerHour = totalOf(this.best);
    const nodes = kept.length + launches.length;
    return {
      lever,
      pricePerHour,
      savingPerHour: before - pricePerHour,
      nodes,
      plan: planOf(this.best),
      workloads: [],
      excluded: [],
    };
  }

  private pinned(pod: Pod): Pod {
    const node = this.nodeNamed.get(pod.spec.nodeName);
    if (!node || !isReschedulable(pod)) return pod;
    const id = this.input.workloadIdOf(pod);
    const pins = [...this.freed].flatMap(([freedom, workloads]) =>
      workloads.has(id) ? [] : freedom.pinOn(node),
    );
    return { ...pod, spec: requiring(pod.spec, [...lastingPinsOn(node), ...pins]) };
  }

  private fitWhereTheyAre(pods: readonly Pod[]): boolean {
    return [...groupBy(pods, ({ spec }) => this.nodeNamed.get(spec.nodeName))].every(
      ([node, own]) =>
        node?.pricePerHour === undefined ||
        (this.best.kept.includes(node) &&
          fitsIn(own.map(({ spec }) => podSize(spec)).reduce(addResources), node.allocatable)),
    );
  }
}

function planOf({ kept, launches }: Arrangement): Saving['plan'] {
  const all = [
    ...kept.map((node) => ({ ...node, instanceType: instanceTypeOf(node) ?? '' })),
    ...launches.map((launch) => ({ ...launch, pool: launch.nodePool })),
  ];
  return [
    ...groupBy(
      all,
      ({ pool, instanceType, capacityType }) => `${pool} ${instanceType} ${capacityType}`,
    ).values(),
  ]
    .map((alike) => {
      const [{ pool, instanceType, capacityType }] = alike;
      return { pool, instanceType, capacityType, nodes: alike.length, pricePerHour: priceOf(alike) };
    })
    .sort((a, b) => b.pricePerHour - a.pricePerHour);
}
