import { type Facts, UNKNOWN } from '../engine/facts.js';
import { nodeAccepts, placementKey, POOL_FACTS, poolsRevision } from '../engine/reach.js';
import { defineRule, type Violation } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import type { NodePool } from '../model/karpenter.js';
import type { Node, PodSpec } from '../model/kubernetes.js';
import { isCloudLabel, LABEL } from '../model/labels.js';
import { BoundedCache, memoize } from '../model/memo.js';
import { nameOf } from '../model/objects.js';
import { podSize } from '../model/pods.js';
import { poolRequirements } from '../model/pools.js';
import { nodeAlternatives } from '../model/requirements.js';
import { fitsIn, parseResources, type Resources } from '../model/resources.js';
import { quote } from '../model/wording.js';
import { type Obstacle, obstacleIn } from './pool-fit.js';

const schema = object(
  'Finds pods that no pool can ever run, and gives the reason for each pool: a taint, a selector or its size. Nodes that Karpenter does not manage count too. It cannot see a node group that is scaled to zero, so prefer `mode: Warn`. It does not judge DaemonSets, pods for another scheduler, topology, volumes, or size in the pools of other providers.',
  {},
);

const MOST_REASONS = 10;

export const schedulablePods = defineRule({
  schema,
  needs: [...POOL_FACTS, 'Node'],
  prepare: (written) => written,

  checkWorkload({ pod: { spec }, podPath, isNodeAgent, unknowns }, _params, { facts }): Violation[] {
    const { nodeName, schedulerName = 'default-scheduler' } = spec;
    if (isNodeAgent || nodeName || schedulerName !== 'default-scheduler') return [];
    const path = `${podPath}spec`;
    const pools = facts.list('NodePool');
    if (pools === UNKNOWN) return [{ path, message: 'could not find any NodePool to run it', unknown: true }];

    const size = podSize(spec);
    const key = placementKey(spec) + JSON.stringify(size);
    const obstacles = obstacleCaches(poolsRevision(facts)).get(key, () =>
      obstaclesIn(pools, spec, size, facts),
    );
    if (!obstacles) return [];
    const nodes = facts.list('Node');
    if (
      nodes !== UNKNOWN &&
      nodeCaches(nodes).get(key, () => nodes.some((node) => couldRun(node, spec, size)))
    )
      return [];

    const unknown =
      obstacles.some(({ isDoubtful }) => isDoubtful) ||
      unknowns.runtimeClass !== undefined ||
      (nodes === UNKNOWN && isMeantForOtherNodes(spec, pools));
    const scope = nodes === UNKNOWN ? 'no NodePool' : 'no node, and no NodePool,';
    const message = `${scope} can ${unknown ? 'be shown to' : 'ever'} run this pod: ${listReasons(obstacles)}`;
    return [
      { path, message, unknown, fix: 'Change its requests, selectors or tolerations, or add a pool for it.' },
    ];
  },
});

const obstacleCaches = memoize<object, BoundedCache<Obstacle[] | null>>(() => new BoundedCache(2048));
const nodeCaches = memoize<object, BoundedCache<boolean>>(() => new BoundedCache(2048));

/** One for each pool, or null as soon as some pool has none. */
function obstaclesIn(
  pools: readonly NodePool[],
  spec: PodSpec,
  size: Resources,
  facts: Facts,
): Obstacle[] | null {
  const obstacles: Obstacle[] = [];
  for (const pool of pools) {
    const obstacle = obstacleIn(pool, spec, size, facts);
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

/** Kubernetes' own taints, for a node that is cordoned or not ready, come and go. */
function couldRun(node: Node, spec: PodSpec, size: Resources): boolean {
  const taints = node.spec?.taints?.filter(({ key }) => !key.startsWith('node.kubernetes.io/'));
  const room = node.status?.allocatable;
  return nodeAccepts({ ...node, spec: { taints } }, spec) && (!room || fitsIn(size, parseResources(room)));
}

/** It keeps away from Karpenter's nodes, or needs a label that no pool sets, as a managed node group's. */
function isMeantForOtherNodes(spec: PodSpec, pools: readonly NodePool[]): boolean {
  return nodeAlternatives(spec).some((wanted) =>
    [...wanted].some(({ key, allowsAbsent, complement }) => {
      if (key === LABEL.nodePool) return allowsAbsent && !complement;
      return !allowsAbsent && !isCloudLabel(key) && !pools.some((pool) => poolRequirements(pool).get(key));
    }),
  );
}
