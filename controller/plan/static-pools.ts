import { LABEL } from '../../policies/model/labels.js';
import { SMALLEST_POD } from '../../policies/model/pool-fit.js';
import { isStaticPool } from '../../policies/model/pools.js';
import { labelValue, Requirements } from '../../policies/model/requirements.js';
import { PackItem } from './binpacking/pack-item.js';
import { minValuesOn, TrialNode, trimToMinValues } from './binpacking/trial-node.js';
import { bump, lowest } from '../../policies/model/collections.js';
import type { PlannedNodeClaim } from './provision-plan.js';
import { plannedNodeClaimOf } from './scheduling/planned-node-claim.js';
import type { Cluster } from './state/cluster.js';
import { ResourceVector } from './state/resource-vector.js';
import { isBeingDeleted, type StateNode } from './state/state-node.js';
import type { LaunchOption } from './supply/launch-option.js';
import { NodePoolLimits } from './supply/limits.js';
import type { NodeClaimTemplate } from './supply/node-claim-template.js';
import { supplyOf } from './supply/supply.js';

/** The nodes that static pools lack, as far as their limits allow. */
export function staticLaunches(cluster: Cluster, mostForPool = Infinity): PlannedNodeClaim[] {
  return cluster.snapshot.nodePools.filter(isStaticPool).flatMap((pool) => {
    const members = cluster.nodes.filter((node) => node.pool === pool && !isBeingDeleted(node));
    const missing = Math.min(mostForPool, (pool.spec.replicas ?? 0) - members.length);
    const template = missing > 0 ? supplyOf(cluster).templates.get(pool) : undefined;
    return typeof template === 'object' ? emptyNodes(cluster, template, missing, { beside: members }) : [];
  });
}

interface ZoneOptions {
  /** New nodes go to the zones that have the fewest of these. */
  beside?: readonly StateNode[];
  /** Its pods may have volumes in its zone, so that zone comes before price. */
  replacing?: StateNode;
}

const zoneOf = ({ labels }: StateNode): string => labelValue(labels, LABEL.zone) ?? '';

/** Each is the cheapest that holds the pool's DaemonSets and has room for one more pod. */
export function emptyNodes(
  cluster: Cluster,
  template: NodeClaimTemplate,
  wanted: number,
  { beside = [], replacing }: ZoneOptions,
): PlannedNodeClaim[] {
  const supply = supplyOf(cluster);
  const limits = new NodePoolLimits();
  const counts = new Map<string, number>();
  for (const node of beside) bump(counts, zoneOf(node), 1);
  const emptiestZone = ({ offerings }: LaunchOption): string | undefined =>
    lowest(offerings, ({ zone }) => counts.get(zone) ?? 0)?.zone;
  const smallestPodIn = (zone: string): PackItem => {
    const scope = supply.scopeOf(Requirements.ofLabels({ [LABEL.zone]: zone }), [template]);
    const group = { requests: ResourceVector.of(SMALLEST_POD), priority: 0, weights: new Map() };
    return new PackItem({ group, scope, needs: [] });
  };
  const addNode = (zoneFor: (option: LaunchOption) => string | undefined): TrialNode | undefined => {
    for (const option of supply.scopeOf(Requirements.NONE, [template]).options.list) {
      const zone = limits.exceededBy(option) ? undefined : zoneFor(option);
      if (zone === undefined) continue;
      const trial = TrialNode.of(option, [[smallestPodIn(zone), 1]]);
      const node = trial && trimToMinValues(trial, trial, minValuesOn(option, []), limits);
      if (!node) continue;
      bump(counts, zone, 1);
      limits.add(node.required);
      return node;
    }
    return undefined;
  };
  const nodes: TrialNode[] = [];
  while (nodes.length < wanted) {
    const node = (replacing && addNode(() => zoneOf(replacing))) ?? addNode(emptiestZone);
    if (!node) break;
    nodes.push(node);
  }
  const purpose = `One of the ${template.pool.spec.replicas} replicas of a static pool.`;
  return nodes.map((node) => plannedNodeClaimOf(node, limits, { pods: [], purpose }));
}
