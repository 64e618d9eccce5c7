// One plan: the planner's answer to where the pods would go if the nodes that are not worth keeping were gone.
import type { PlannedNodeClaim, PodReport, ProvisionPlan } from '../../../controller/plan/provision-plan.js';
import { readCluster } from '../../../controller/plan/read-cluster.js';
import { placeBuffers } from '../../../controller/plan/scheduling/buffers.js';
import { simulateScheduling } from '../../../controller/plan/simulate-scheduling.js';
import { isReschedulable } from '../../../controller/plan/state/eviction.js';
import { find, type Snapshot } from '../../../controller/plan/state/snapshot.js';
import { Meter, type Work } from '../../../controller/plan/work.js';
import { bump, groupBy } from '../../../policies/model/collections.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { nameOf } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { addResources, fitsIn, type Resources } from '../../../policies/model/resources.js';
import { weightOf } from '../../../simulation/bill.js';
import { priceOf } from '../bill.js';
import type { RunningNode } from '../nodes.js';

/** Each try keeps nodes for the pods that the last could not place, which may use up room that others had. */
const MOST_TRIES = 8;
/** These keep as few nodes as could hold those pods. Later ones keep the node of each. */
const THRIFTY_TRIES = 2;

/** The priced nodes that a cluster has under a plan. */
export interface Arrangement {
  kept: readonly RunningNode[];
  launches: readonly PlannedNodeClaim[];
  /** The nodes that are kept for pods which no new node can run, each with the reason. */
  stuck: ReadonlyMap<string, string>;
}

export function totalOf({ kept, launches }: Arrangement): number {
  return priceOf(kept) + priceOf(launches);
}

/**
 * `snapshot` has the pods as a lever changes them, still bound to today's nodes. The nodes in `held` stay.
 * Nothing if the tries ran out.
 */
export function* whatIf(
  snapshot: Snapshot,
  nodes: readonly RunningNode[],
  held: ReadonlySet<string>,
): Work<Arrangement | undefined> {
  const question = new Question(snapshot, nodes);
  const afresh = yield* question.arrange(held, new Map());
  const bargains = afresh ? question.bargainsBeside(afresh) : [];
  if (!afresh || bargains.length === 0) return afresh;
  const mixed = yield* question.arrange(new Set([...held, ...bargains]), afresh.stuck);
  return mixed && totalOf(mixed) < totalOf(afresh) ? mixed : afresh;
}

class Question {
  private readonly priced: readonly RunningNode[];
  private readonly snapshot: Snapshot;
  private readonly podsByNode: ReadonlyMap<string | undefined, Pod[]>;

  constructor(snapshot: Snapshot, nodes: readonly RunningNode[]) {
    this.priced = nodes.filter(({ pricePerHour }) => pricePerHour !== undefined);
    const isPriced = new Set(this.priced.map(({ name }) => name));
    const closed = snapshot.nodes.map((node) => (isPriced.has(nameOf(node)) ? node : withNoRoom(node)));
    this.snapshot = { ...snapshot, nodes: closed, nominations: new Map() };
    this.podsByNode = groupBy(snapshot.pods, ({ spec }) => spec.nodeName);
  }

  *arrange(held: ReadonlySet<string>, known: Arrangement['stuck']): Work<Arrangement | undefined> {
    const stuck = new Map(known);
    const stays = ({ name }: RunningNode): boolean => held.has(name) || stuck.has(name);
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const leaving = this.priced.filter((node) => !stays(node));
      const { launches, unschedulable } = yield* this.planWithout(leaving);
      if (unschedulable.length === 0) return { kept: this.priced.filter(stays), launches, stuck };
      const byHome = groupBy(unschedulable, ({ pod }) => find(this.snapshot.pods, pod)?.spec.nodeName);
      const homes = leaving.filter(({ name }) => byHome.has(name));
      for (const { name } of tries < THRIFTY_TRIES ? this.fewestOf(homes, byHome) : homes) {
        const [{ pod, reason }] = byHome.get(name) as [PodReport];
        stuck.set(name, `pod ${pod} can run on no new node: ${reason}`);
      }
    }
    return undefined;
  }

  /** The nodes that cost less than their pods' share of the launches, as one that slices its GPU does. */
  bargainsBeside({ launches }: Arrangement): string[] {
    const shares = new Map<string | undefined, number>();
    for (const launch of launches) {
      const pods = launch.pods.flatMap((key) => find(this.snapshot.pods, key) ?? []);
      const weight = weightOf(sizeOf(pods)) || 1;
      for (const { spec } of pods)
        bump(shares, spec.nodeName, (launch.pricePerHour * weightOf(podSize(spec))) / weight);
    }
    return this.priced
      .filter(({ name, pricePerHour = 0 }) => pricePerHour < (shares.get(name) ?? 0))
      .filter(({ name, allocatable }) => fitsIn(sizeOf(this.podsByNode.get(name)), allocatable))
      .map(({ name }) => name);
  }

  private *planWithout(
    leaving: readonly RunningNode[],
  ): Work<Pick<ProvisionPlan, 'launches' | 'unschedulable'>> {
    const gone = new Set(leaving.map(({ name }) => name));
    const staying = this.snapshot.nodes.filter((node) => !gone.has(nameOf(node)));
    // A pool's limits count its NodeClaims, and those of the nodes that go are gone in the end.
    const providerIds = new Set(staying.flatMap(({ spec }) => spec?.providerID ?? []));
    const nodeClaims = this.snapshot.nodeClaims.filter(({ status }) =>
      providerIds.has(status?.providerID ?? ''),
    );
    const cluster = yield* readCluster({ ...this.snapshot, nodeClaims });
    const without = leaving.flatMap(({ name }) => cluster.nodeNamed(name) ?? []);
    const meter = new Meter(Infinity);
    const pods = without.flatMap((node) => node.pods.filter(isReschedulable));
    const isWhole = ({ unschedulable }: ProvisionPlan): boolean => unschedulable.length === 0;
    const plan = yield* simulateScheduling(cluster, { pods, without, meter, keep: isWhole });
    if (!isWhole(plan)) return plan;
    const buffers = yield* placeBuffers(cluster, meter);
    return { launches: [...plan.launches, ...buffers.launches], unschedulable: [] };
  }

  /** Of each set of nodes that are alike, the fullest ones that have room for the unplaced pods of the rest. */
  private fewestOf(
    homes: readonly RunningNode[],
    unplaced: ReadonlyMap<string | undefined, PodReport[]>,
  ): RunningNode[] {
    const loads = homes.map((node) => ({
      node,
      all: sizeOf(this.podsByNode.get(node.name)),
      unplaced: sizeOf(unplaced.get(node.name)?.flatMap(({ pod }) => find(this.snapshot.pods, pod) ?? [])),
    }));
    loads.sort((a, b) => weightOf(b.unplaced) - weightOf(a.unplaced));
    const likeness = ({ pool, labels }: RunningNode): string =>
      [pool, labelValue(labels, LABEL.zone), labelValue(labels, LABEL.instanceType)].join();
    return [...groupBy(loads, ({ node }) => likeness(node)).values()].flatMap((alike) => {
      let needed = alike.map((load) => load.unplaced).reduce(addResources);
      let room: Resources = {};
      const last = alike.findIndex((load) => {
        // A node that stays keeps all its pods, and those among them that were unplaced count only once.
        needed = addResources(needed, load.all);
        room = addResources(room, addResources(load.node.allocatable, load.unplaced));
        return fitsIn(needed, room);
      });
      return (last < 0 ? alike : alike.slice(0, last + 1)).map(({ node }) => node);
    });
  }
}

function sizeOf(pods: readonly Pod[] = []): Resources {
  return pods.map(({ spec }) => podSize(spec)).reduce(addResources, {});
}

/** Room on a node with no price would seem to be free. Its pods still count in spreads and affinities. */
function withNoRoom(node: Node): Node {
  return { ...node, status: { ...node.status, allocatable: { ...node.status?.allocatable, pods: '0' } } };
}
