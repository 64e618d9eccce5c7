// Domains are chosen before nodes are, on the assumption that every pod will get its node. Where a limit
// or an affinity breaks that assumption, the plan is made again with what was learnt.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { labelValue } from '../../../policies/model/requirements.js';
import type { PackingContext } from '../binpacking/choose.js';
import { type Item, itemsOf } from '../binpacking/item.js';
import type { Bin } from '../binpacking/options.js';
import { pack } from '../binpacking/pack.js';
import { Profiles } from '../binpacking/profiles.js';
import { bump, getOrAdd, sum } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import type { StateNode } from '../state/state-node.js';
import { type Limit, NodePoolLimits } from '../supply/allowance.js';
import type { Floor } from '../supply/node-claim-template.js';
import { labelsOf } from '../supply/shape.js';
import type { Meter, Work } from '../work.js';
import { assign, type Assignment, type PlannedLot } from './assign.js';
import type { Demand, Stage } from './demand.js';
import { Wishes } from './wishes.js';

/** A new node and the pods that are on it. */
export interface Filled {
  bin: Bin;
  parts: { stage: Stage; pods: Pod[] }[];
}

export interface Solution extends Pick<Assignment, 'placed' | 'refused' | 'unpin'> {
  nodes: Filled[];
  ledger: NodePoolLimits;
  /** Missing if no pod needed a new node. */
  context?: PackingContext;
}

export interface SolveOptions {
  meter: Meter;
  floors: readonly Floor[];
  allowances?: readonly Limit[];
  accepts?: (host: StateNode) => boolean;
}

/** After this many tries a route that fails is closed, and after twice as many so is every pinned route. */
const PATIENT_TRIES = 6;

export function* solve(cluster: Cluster, demands: readonly Demand[], options: SolveOptions): Work<Solution> {
  const { meter, floors, allowances, accepts } = options;
  const quotas = new Map<string, number>();
  const wishes = new Wishes(cluster, demands);
  for (let tries = 1; ; tries++) {
    const isLastTry = tries > 2 * PATIENT_TRIES;
    const undo = cluster.checkpoint();
    const ledger = new NodePoolLimits(allowances);
    const quotaOf = (route: string, isPinned: boolean): number =>
      isLastTry && isPinned ? 0 : (quotas.get(route) ?? Infinity);
    const assignment = yield* assign(cluster, demands, { ledger, meter, accepts, quotaOf, wishes });
    const { placed, refused, lots } = assignment;
    if (tries < PATIENT_TRIES && wishes.learnFrom(refused)) {
      undo();
      continue;
    }
    const unpin = (): void => assignment.unpin();
    if (lots.length === 0) return { placed, refused, nodes: [], ledger, unpin };

    const context = { ledger, meter, floors, zones: cluster.supply.zones, profiles: new Profiles() };
    const { bins } = yield* pack(itemsOf(lots), context);
    const nodes = handOut(bins);
    const failed = lots.filter(({ pods }) => pods.length > 0);
    const isSound =
      !learnDomains(demands, bins, context) && !failed.some((lot) => lot.isPinned || lot.hasFallback);
    if (isSound || isLastTry) {
      return { placed, refused: [...refused, ...failed], nodes, ledger, context, unpin };
    }
    lowerQuotas(quotas, lots, tries >= PATIENT_TRIES);
    undo();
  }
}

/** Takes each bin's pods out of their lots. What stays in a lot got no node. */
function handOut(bins: readonly Bin[]): Filled[] {
  const queues = new Map<Item, PlannedLot[]>();
  const filled: Filled[] = [];
  for (const bin of bins) {
    const parts: Filled['parts'] = [];
    for (const [item, count] of bin.load.contents) {
      takeFrom(
        getOrAdd(queues, item, () => item.lots.toReversed() as PlannedLot[]),
        count,
        parts,
      );
    }
    filled.push({ bin, parts });
  }
  return filled;
}

function takeFrom(queue: PlannedLot[], count: number, parts: Filled['parts']): void {
  for (let left = count, lot = queue.at(-1); lot && left > 0; lot = queue.at(-1)) {
    const pods = lot.pods.splice(0, left);
    parts.push({ stage: lot.stage, pods });
    left -= pods.length;
    if (lot.pods.length === 0) queue.pop();
  }
}

/** A route that left pods without a node may take only as many as it did place. */
function lowerQuotas(quotas: Map<string, number>, lots: readonly PlannedLot[], shouldClose: boolean): void {
  const packed = new Map<string, number>();
  for (const { route, count, pods } of lots) bump(packed, route, count - pods.length);
  for (const { route, pods, isPinned, hasFallback } of lots) {
    if (pods.length > 0 && (isPinned || hasFallback))
      quotas.set(route, shouldClose ? 0 : (packed.get(route) ?? 0));
  }
}

/**
 * A node for other pods may open a domain that a spread did not reckon with, and kube-scheduler will count
 * it. Adds such domains, and says whether there were any.
 */
function learnDomains(demands: readonly Demand[], bins: readonly Bin[], { zones }: PackingContext): boolean {
  const spreads = demands.flatMap(({ hard }) => hard.domainRules.filter(({ domains }) => domains));
  if (spreads.length === 0) return false;
  const kinds = new Map(bins.map(({ load }) => [`${load.shape.index} ${load.zones}`, load]));
  const nodes = [...kinds.values()].map(({ shape, zones: allowed }) => {
    const offering = zones.cheapest(shape, allowed);
    return { labels: labelsOf(shape, offering), taints: shape.pool.taints };
  });
  const sizeOfAll = (): number => sum(spreads, ({ domains }) => domains?.size ?? 0);
  const before = sizeOfAll();
  for (const { domains, tally } of spreads) {
    for (const node of nodes) {
      const domain = labelValue(node.labels, tally.key);
      if (domain !== undefined && !domains?.has(domain) && tally.covers(node)) domains?.add(domain);
    }
  }
  return sizeOfAll() > before;
}
