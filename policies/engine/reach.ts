// What a pool can launch, and which pools and nodes a pod can run on.
import { catalogFor } from '../model/catalog/catalog.js';
import { embeddedMarket, zonesNamedBy } from '../model/catalog/embedded.js';
import { WINDOWS_BUILDS } from '../model/catalog/instance-labels.js';
import type { Catalog } from '../model/catalog/types.js';
import type { NodeClass, NodePool } from '../model/karpenter.js';
import type { Node, PodSpec } from '../model/kubernetes.js';
import { LABEL } from '../model/labels.js';
import { LIMITS } from '../model/limits.js';
import { memoize } from '../model/memo.js';
import { conflictWithPool, isEc2Pool, poolRequirements } from '../model/pools.js';
import { nodeAlternatives, type Requirements } from '../model/requirements.js';
import { blockingTaint } from '../model/taints.js';
import { type FactKind, type Facts, UNKNOWN } from './facts.js';

export const POOL_FACTS: readonly FactKind[] = ['NodePool', 'EC2NodeClass'];

/**
 * What a pool draws from: the live market and its class's subnets where the cluster has them, and otherwise
 * the embedded market. Another provider's pool has no catalog.
 */
export function catalogOf(pool: NodePool, facts: Facts): Catalog | undefined {
  if (!isEc2Pool(pool)) return undefined;
  const found = facts.get('EC2NodeClass', pool.spec.template.spec.nodeClassRef.name);
  const nodeClass = found === UNKNOWN ? assumedClass(pool) : found;
  const subnetZones = nodeClass?.status?.subnets?.map(({ zone }) => zone) ?? [];
  // Each zone of another region adds an offering to every type.
  const namedZones = (): string[] => zonesNamedBy(pool).slice(0, LIMITS.poolZones.most);
  const market = facts.liveMarket() ?? embeddedMarket(subnetZones.length > 0 ? subnetZones : namedZones());
  return catalogFor(market, nodeClass);
}

const WINDOWS_CLASSES = [...WINDOWS_BUILDS].map(([amiFamily, build]) => ({
  build,
  nodeClass: { metadata: {}, spec: { amiFamily } },
}));

/** A file often has a pool before its class. One that rules out Linux is taken to have a Windows class. */
function assumedClass(pool: NodePool): NodeClass | undefined {
  const requirements = poolRequirements(pool);
  if (requirements.allows(LABEL.os, 'linux') && requirements.allows(LABEL.windowsBuild, undefined))
    return undefined;
  return WINDOWS_CLASSES.find(({ build }) => requirements.allows(LABEL.windowsBuild, build))?.nodeClass;
}

/** The requirements under which a new node of the pool would take the pod, whatever its size. Any one is enough. */
export function waysInto(pool: NodePool, spec: PodSpec): Requirements[] {
  if (blockingTaint(pool.spec.template.spec.taints, spec.tolerations)) return [];
  const offered = poolRequirements(pool);
  return nodeAlternatives(spec)
    .filter((wanted) => !conflictWithPool(offered, wanted))
    .map((wanted) => offered.and(wanted));
}

/** Whether a node's labels and taints let the pod on, whatever its size. */
export function nodeAccepts(node: Node, spec: PodSpec): boolean {
  if (blockingTaint(node.spec?.taints, spec.tolerations)) return false;
  return nodeAlternatives(spec).some((wanted) => !wanted.unmetBy(node.metadata.labels, node.metadata.name));
}

/** Equal for pods that can reach the same pools. */
export function placementKey({ nodeSelector, affinity, tolerations }: PodSpec): string {
  return JSON.stringify([
    nodeSelector,
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    tolerations,
  ]);
}

const ABSENT = {};
const revisions = memoize(() => memoize(() => memoize((): object => ({}))));

/** The same object until a pool, a class or the market changes: a key for memoizing what depends on them. */
export function poolsRevision(facts: Facts): object {
  const [pools, classes] = [facts.list('NodePool'), facts.list('EC2NodeClass')];
  const byMarket = revisions(pools === UNKNOWN ? ABSENT : pools)(classes === UNKNOWN ? ABSENT : classes);
  return byMarket(facts.liveMarket() ?? ABSENT);
}
