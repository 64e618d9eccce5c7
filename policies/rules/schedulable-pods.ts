import { type Facts, UNKNOWN } from '../engine/facts.js';
import { nodeAccepts, placementKey, POOL_FACTS, poolsRevision } from '../engine/reach.js';
import { defineRule, type Violation, type Workload } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import { unique } from '../model/collections.js';
import type { NodePool } from '../model/karpenter.js';
import type { Node, Pod, PodSpec } from '../model/kubernetes.js';
import { canonicalLabelOn, LABEL } from '../model/labels.js';
import { BoundedCache, memoize } from '../model/memo.js';
import { keyOf, nameOf } from '../model/objects.js';
import { podSize } from '../model/pods.js';
import { type DaemonPod, fitsBeside } from '../model/pool-daemons.js';
import { isCloudLabelIn, poolRequirements, providerIn } from '../model/pools.js';
import { nodeAlternatives, Requirements } from '../model/requirements.js';
import { parseResources } from '../model/resources.js';
import { withoutReservation } from '../model/taints.js';
import { quote } from '../model/wording.js';
import { providersOf } from '../providers/index.js';
import { gateNote } from './advice/other-rules.js';
import { daemonsIn } from './daemon-overhead.js';
import type { Obstacle } from './misfit-wording.js';
import { conflictBetween, mayConflict } from './pod-conflicts.js';
import { obstacleIn, type PodToFit, reachIn } from './pool-fit.js';
import { domainsOf, keysKeptApart, type Places, tooFewDomains } from './replica-domains.js';

const schema = object(
  "Finds pods that no pool can ever run, and gives the reason for each pool: a taint, a selector, the pool's limits or `minValues`, or the room that DaemonSets leave. It also finds replicas whose required anti-affinity to each other needs more zones, or values of another label, than they can reach. Nodes that Karpenter does not manage count too. It cannot see a node group that is scaled to zero, so prefer `mode: Warn`. It does not judge DaemonSets, pods for another scheduler, other topology, volumes, or size in the pools of providers that Banister does not know.",
  {},
);

const MOST_REASONS = 10;

/** A pod, and what it could run on. */
export interface Question extends PodToFit {
  /** Equal for pods that can run in the same places. */
  key: string;
  pools: readonly NodePool[];
  facts: Facts;
}

export const schedulablePods = defineRule({
  schema,
  needs: [...POOL_FACTS, 'Node', 'DaemonSet'],
  prepare: (written) => written,

  checkWorkload(workload, _params, context): Violation[] {
    const { facts } = context;
    const { pod, podPath, isNodeAgent, unknowns } = workload;
    const { nodeName, schedulerName = 'default-scheduler' } = pod.spec;
    if (isNodeAgent || nodeName || schedulerName !== 'default-scheduler') return [];
    const path = `${podPath}spec`;
    const pools = facts.list('NodePool');
    if (pools === UNKNOWN) return [{ path, message: 'could not find any NodePool to run it', unknown: true }];

    const question = questionFor(pod, pools, daemonsIn(context), facts);
    const obstacles = obstacleCaches(poolsRevision(facts))(question.daemons).get(question.key, () =>
      obstaclesIn(question),
    );
    if (!obstacles || nodesFor(question).length > 0) return domainViolations(workload, question);

    const knowsNodes = facts.list('Node') !== UNKNOWN;
    const unknown =
      obstacles.some(({ isDoubtful }) => isDoubtful) ||
      unknowns.runtimeClass !== undefined ||
      (!knowsNodes && isMeantForOtherNodes(pod.spec, pools));
    const scope = knowsNodes ? 'no node, and no NodePool,' : 'no NodePool';
    const message = `${scope} can ${unknown ? 'be shown to' : 'ever'} run this pod: ${listReasons(obstacles)}`;
    return [
      {
        path,
        message,
        unknown,
        fix: `Change its requests, selectors or tolerations, or add a pool for it.${gateNote(workload, pools, context)}`,
      },
    ];
  },
});

/** Caches by a revision of the pools or the nodes, and then by the DaemonSets. */
function cachesOf<Value>(capacity: number): (revision: object) => (daemons: object) => BoundedCache<Value> {
  return memoize(() => memoize(() => new BoundedCache<Value>(capacity)));
}

const obstacleCaches = cachesOf<Obstacle[] | null>(2048);
const nodeCaches = cachesOf<Node[]>(256);
const domainCaches = memoize(() => cachesOf<string[] | null>(2048));

export function questionFor(
  pod: Pod,
  pools: readonly NodePool[],
  daemons: readonly DaemonPod[],
  facts: Facts,
): Question {
  const { spec } = pod;
  const size = podSize(spec);
  const conflicts = new Map<DaemonPod, string>();
  let key = placementKey(spec) + JSON.stringify(size);
  for (const daemon of mayConflict(spec) ? daemons : []) {
    const conflict = conflictBetween(pod, daemon.pod);
    if (conflict === undefined) continue;
    conflicts.set(daemon, conflict);
    key += ` ${keyOf(daemon.pod)} ${conflict}`;
  }
  return { spec, size, conflicts, key, pools, daemons, facts };
}

/** One for each pool, or null as soon as some pool has none. */
function obstaclesIn(question: Question): Obstacle[] | null {
  const { pools, facts } = question;
  const obstacles: Obstacle[] = [];
  for (const pool of pools) {
    const obstacle = obstacleIn(pool, question, facts);
    if (!obstacle) return null;
    obstacles.push({ ...obstacle, reason: `${quote(nameOf(pool))} ${obstacle.reason}` });
  }
  return obstacles;
}

function listReasons(obstacles: Obstacle[]): string {
  const shown = obstacles.slice(0, MOST_REASONS).map(({ reason }) => reason);
  if (obstacles.length > MOST_REASONS) shown.push(`and ${obstacles.length - MOST_REASONS} more`);
  return shown.join('; ') || 'there are no pools';
}

function domainViolations(workload: Workload, question: Question): Violation[] {
  const keys = keysKeptApart(workload);
  if (keys.size === 0) return [];
  const { pools, spec, facts, daemons } = question;
  const nodes = facts.list('Node');
  const cache = domainCaches(nodes === UNKNOWN ? pools : nodes)(poolsRevision(facts))(daemons);
  let places: Places | undefined;
  const findPlaces = (): Places => ({
    pools: pools.flatMap((pool) => reachIn(pool, question, facts) ?? []),
    nodes: nodesFor(question),
  });
  // What is missing could let the pod onto more nodes.
  const unknown =
    workload.unknowns.runtimeClass !== undefined || (nodes === UNKNOWN && isMeantForOtherNodes(spec, pools));
  return [...keys].flatMap(([key, index]) => {
    const domains = cache.get(
      `${key} ${question.key}`,
      () => domainsOf(key, (places ??= findPlaces())) ?? null,
    );
    if (!domains || domains.length >= (workload.replicas ?? 0)) return [];
    return [{ ...tooFewDomains(workload, key, index, domains), unknown }];
  });
}

/** The nodes that could run the pod, if nothing but their DaemonSets were on them. */
export function nodesFor(question: Question): Node[] {
  const nodes = question.facts.list('Node');
  if (nodes === UNKNOWN) return [];
  return nodeCaches(nodes)(question.daemons).get(question.key, () =>
    nodes.filter((node) => couldRun(node, question)),
  );
}

export function couldRun(node: Node, { spec, size, conflicts, daemons }: PodToFit): boolean {
  if (!nodeAccepts(atRest(node), spec)) return false;
  const beside = daemonsOn(daemons)(node);
  const room = node.status?.allocatable;
  return !beside.some((it) => conflicts.has(it)) && (!room || fitsBeside(beside, size, parseResources(room)));
}

/** Kubernetes' own taints, for a node that is cordoned or not ready, come and go. So does a reservation. */
const atRest = memoize((node: Node): Node => {
  const taints = withoutReservation(node).filter(({ key }) => !key.startsWith('node.kubernetes.io/'));
  return { ...node, spec: { taints } };
});

const daemonsOn = memoize((daemons: readonly DaemonPod[]) =>
  memoize((node: Node) => daemons.filter(({ pod }) => nodeAccepts(atRest(node), pod.spec))),
);

/** It keeps away from Karpenter's nodes, or needs a label that no pool sets, as a managed node group's. */
function isMeantForOtherNodes(spec: PodSpec, pools: readonly NodePool[]): boolean {
  const usual = providersOf(pools).flatMap(({ labels }) => Object.entries(labels.ofPoolNodes ?? {}));
  const offers = pools.length > 0 ? pools.map(poolRequirements) : [Requirements.NONE];
  const asked = nodeAlternatives(spec).flatMap((wanted) =>
    unique(offers.map((it) => wanted.on(providerIn(it)))),
  );
  return asked.some((wanted) =>
    [...wanted].some(({ key, allowsAbsent, complement }) => {
      if (usual.some(([label, value]) => label === key && !wanted.allows(key, value))) return true;
      if (key === LABEL.nodePool) return allowsAbsent && !complement;
      const isSetBy = (offered: Requirements): boolean =>
        !!offered.get(key) || isCloudLabelIn(offered, canonicalLabelOn(providerIn(offered), key));
      return !allowsAbsent && !offers.some(isSetBy);
    }),
  );
}
