// What gives way at a limit: first price, and then as little of the pods' preferences as will do.
import { bump, groupBy, lowest, sum, unique } from '../../../policies/model/collections.js';
import { LABEL } from '../../../policies/model/labels.js';
import type { TrialNode } from '../binpacking/trial-node.js';
import { type Need, prefersApart } from '../constraints/constraint.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { ResourceVector } from '../state/resource-vector.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { LaunchLimit } from '../supply/limits.js';
import type { Work } from '../work.js';
import type { AttemptOptions } from './attempt.js';
import { type Attempt, podsInLighterPools } from './feedback.js';
import { levelOf, type PodBatch } from './preferences.js';
import { domainChoicesOf } from './topology.js';

export interface AtLimit {
  sparesLimits?: boolean;
  keepsSpreads?: boolean;
}

type Attempter = (batches: readonly PodBatch[], way: AtLimit) => Work<Attempt>;

/** The pods under one limit are known to fit when spread over `least` nodes, and not over `tooMany`. */
interface Search {
  limit: LaunchLimit;
  groups: Set<PodGroup>;
  /** Whether the limit made some of them drop a spread whole. */
  hasLostSpread: boolean;
  least: number;
  tooMany: number;
}

const MAX_SEARCH_STEPS = 6;
/** Room for pods that do not exist yet is not worth a spread over fewer nodes or zones than this. */
const LEAST_SPREAD = 3;
/** Where pods wait in any case, preferences may cost this share of those that could run. */
const TOLERANCE = 0.05;
const HALF_EMPTY = 1 / 3;

export function* giveWayAtLimits(
  cluster: Cluster,
  batches: readonly PodBatch[],
  { meter, arePending }: AttemptOptions,
  attempt: Attempter,
): Work<Attempt> {
  let best = yield* attempt(batches, {});
  if (best.feedback.isAtLimit && !meter.isSpent)
    best = betterOf(best, yield* attempt(batches, { sparesLimits: true }));
  const searches = arePending && !meter.isSpent ? searchesFor(cluster, batches, best) : [];
  if (searches.length === 0) return best;

  let keepsOthers = true;
  const spreadOver = (nodesOf: (search: Search) => number, sparesLimits = true): Work<Attempt> => {
    const nodes = new Map(
      searches.flatMap((each) => [...each.groups].map((group) => [group, nodesOf(each)])),
    );
    return attempt(eased(cluster, batches, nodes, keepsOthers), { sparesLimits, keepsSpreads: true });
  };
  // The tightest plan shows how many pods can run at all.
  let tightest = yield* spreadOver(() => 1);
  const priorities = unique(batches.map(({ level }) => level.group.priority)).sort((a, b) => b - a);
  if (pendingIn(tightest) > 0) {
    keepsOthers = false;
    const bare = yield* spreadOver(() => 1);
    keepsOthers = comparePending(bare, tightest) >= 0;
    if (!keepsOthers) tightest = bare;
  }
  if (comparePending(best, tightest) < 0) return best;
  const willDo = (tried: Attempt, { limit, groups }: Search, nodes: number): boolean => {
    const runsEnoughFrom = (priority: number): boolean => {
      const counts = (group: PodGroup): boolean => groups.has(group) && group.priority >= priority;
      const waiting = pendingIn(tightest, counts);
      const spare = waiting > 0 ? (podsIn(batches, counts) - waiting) * TOLERANCE : 0;
      return pendingIn(tried, counts) <= waiting + spare;
    };
    const isWasteful = nodes > LEAST_SPREAD && wastes(tried, limit) && !wastes(tightest, limit);
    return !isWasteful && priorities.every(runsEnoughFrom);
  };
  for (const search of searches)
    if (!search.hasLostSpread && willDo(best, search, Infinity)) search.least = search.tooMany = Infinity;
  if (searches.every(({ least }) => least === Infinity)) return best;

  const middleOf = ({ least, tooMany }: Search): number =>
    tooMany > least + 1 ? Math.max(least + 1, Math.floor(Math.sqrt(least * tooMany))) : least;
  for (let step = 0; step < MAX_SEARCH_STEPS && !meter.isSpent; step++) {
    const open = searches.filter((search) => middleOf(search) > search.least);
    if (open.length === 0) break;
    const tried = yield* spreadOver(middleOf);
    for (const search of open)
      search[willDo(tried, search, middleOf(search)) ? 'least' : 'tooMany'] = middleOf(search);
  }
  for (const sparesLimits of [false, true]) {
    const found = yield* spreadOver(({ least }) => least, sparesLimits);
    if (searches.every((search) => willDo(found, search, search.least))) return found;
  }
  return tightest;
}

/** One for each limit that preferences use, and that keeps a pod waiting or is being wasted. */
function searchesFor(cluster: Cluster, batches: readonly PodBatch[], attempt: Attempt): Search[] {
  const { onNew, refused, unpacked, limits } = attempt;
  const uses = onNew.flatMap(({ node, batches: onNode }) =>
    node.option.limits.flatMap((limit) => onNode.map(({ level }) => ({ limit, level, isWaiting: false }))),
  );
  const hasPreference = ({ level }: Pick<PodBatch, 'level'>): boolean =>
    [...level.needs, ...level.dropped].some(isPreference);
  if (!uses.some(hasPreference)) return [];
  for (const { level } of [...refused, ...unpacked]) {
    for (const { option } of domainChoicesOf(cluster, level.last)) {
      const limit = limits.exceededBy(option);
      if (limit) uses.push({ limit, level, isWaiting: true });
    }
  }
  const tooMany = 1 + Math.max(0, ...podsByTopology(batches).values());
  const searched = new Set<PodGroup>();
  return [...groupBy(uses, ({ limit }) => limit)].flatMap(([limit, all]) => {
    const own = all.filter(({ level }) => !searched.has(level.group));
    const hasLostSpread =
      attempt.feedback.isAtLimit && own.some(({ level }) => level.dropped.some(prefersApart));
    const isTight = hasLostSpread || all.some(({ isWaiting }) => isWaiting) || wastes(attempt, limit);
    if (!isTight || !own.some(hasPreference)) return [];
    for (const { level } of own) searched.add(level.group);
    return { limit, groups: new Set(own.map(({ level }) => level.group)), hasLostSpread, least: 1, tooMany };
  });
}

/** Whether half-empty nodes waste more of a limit than the plan leaves, so that the next pods might wait. */
function wastes({ onNew, limits }: Attempt, limit: LaunchLimit): boolean {
  const wasted = sum(onNew, ({ node }) => {
    const share = node.option.limits.includes(limit) ? unusableShareOf(node) : 0;
    return share > HALF_EMPTY ? share * limit.costOf(node.option) : 0;
  });
  return wasted > limits.leftOf(limit);
}

/** The share of a node that more replicas of its pods could not fill. */
function unusableShareOf({ contents, available, option }: TrialNode): number {
  const used = ResourceVector.total(contents);
  const capacity = ResourceVector.of(option.type.capacity);
  const filled = [...contents.keys()].flatMap(({ requests }) =>
    (['cpu', 'memory'] as const).map(
      (name) => (used[name] + requests[name] * available.fit(requests)) / capacity[name],
    ),
  );
  return 1 - Math.max(...filled);
}

function podsByTopology(batches: readonly PodBatch[]): Map<TopologyGroup, number> {
  const counts = new Map<TopologyGroup, number>();
  for (const { level, pods } of batches)
    for (const topology of level.group.weights.keys()) bump(counts, topology, pods.length);
  return counts;
}

/** Lets the pods that prefer to be apart share so many nodes or zones. Fewer pods than that stay apart. */
function eased(
  { topologies }: Cluster,
  batches: readonly PodBatch[],
  nodes: Map<PodGroup, number>,
  keepsOthers: boolean,
): PodBatch[] {
  const pending = podsByTopology(batches);
  return batches.map(({ level, pods }) => {
    const over = nodes.get(level.group) ?? Infinity;
    const ease = (need: Need): Need[] => {
      if (over === Infinity || !isPreference(need)) return [need];
      if (!prefersApart(need) || !level.group.weights.has(need.topology)) return keepsOthers ? [need] : [];
      const { topology, domains } = need;
      const present = topology.isPerNode || domains ? 0 : sum(topology.counts.values(), (count) => count);
      const most = Math.ceil(((pending.get(topology) ?? 0) + present) / over);
      if (domains ? domains.size <= over : most <= need.ceiling({ labels: {}, taints: [] })) return [need];
      if (over === 1 && (domains ?? topology.isPerNode)) return [];
      if (!domains) return [{ ...need, ceiling: (node) => Math.max(most, need.ceiling(node)) }];
      // With fewer nodes than zones the pods are spread over nodes, and those get their zones by default.
      const { members } = topology.spec;
      const byNode = topologies.get(['by node', topology.id], () => ({ key: LABEL.hostname, members }));
      return [{ ...need, topology: byNode, domains: undefined, ceiling: () => most }];
    };
    const needs = level.needs.flatMap(ease);
    const dropped = level.needs.filter((need) => !needs.includes(need));
    return { level: dropped.length > 0 ? levelOf(level.group, needs, dropped) : level, pods };
  });
}

/** A taint or a gate says where a pod is unwanted, and is not given up to make room. */
function isPreference({ soft }: Need): boolean {
  return soft !== undefined && soft.kind !== 'taint' && soft.kind !== 'gate';
}

function podsIn(batches: readonly PodBatch[], counts: (group: PodGroup) => boolean): number {
  return sum(batches, ({ level, pods }) => (counts(level.group) ? pods.length : 0));
}

function pendingIn(
  { refused, unpacked }: Attempt,
  counts: (group: PodGroup) => boolean = () => true,
): number {
  return podsIn([...refused, ...unpacked], counts);
}

/** Below zero if `a` leaves fewer pods pending, at the highest priority where the two differ. */
function comparePending(a: Attempt, b: Attempt): number {
  const more = new Map<number, number>();
  for (const [{ refused, unpacked }, sign] of [
    [a, 1],
    [b, -1],
  ] as const)
    for (const { level, pods } of [...refused, ...unpacked])
      bump(more, level.group.priority, sign * pods.length);
  return lowest(more, ([priority]) => -priority)?.[1] ?? 0;
}

/** The one that leaves fewer pods pending, or else gives less up, or else puts fewer pods in lighter pools. */
function betterOf(a: Attempt, b: Attempt): Attempt {
  const givenUp = ({ onExisting, onNew }: Attempt): number =>
    sum(onExisting, ({ level, pods }) => level.dropped.length * pods.length) +
    sum(
      onNew.flatMap(({ batches }) => batches),
      ({ level, choice, pods }) => (level.dropped.length + choice.alternative) * pods.length,
    );
  const order =
    comparePending(b, a) || givenUp(b) - givenUp(a) || podsInLighterPools(b) - podsInLighterPools(a);
  return order < 0 ? b : a;
}
