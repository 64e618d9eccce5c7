// What a pool can launch, and which pools and nodes a pod can run on.
import { Overlays } from '../model/catalog/overlays.js';
import { withSettings } from '../model/catalog/settings.js';
import type { Catalog, Market } from '../model/catalog/types.js';
import type { NodeClass, NodePool } from '../model/karpenter.js';
import type { Node, PodSpec } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { askedOf, conflictWithPool, poolRequirements, zonesNamedBy } from '../model/pools.js';
import type { ProviderModel } from '../model/provider.js';
import { nodeAlternatives, type Requirements } from '../model/requirements.js';
import { blockingTaint } from '../model/taints.js';
import { providerOfMarket, providerOfPool } from '../providers/index.js';
import {
  type FactKind,
  type Facts,
  NODE_CLASS_FACTS,
  nodeClassFactOf,
  UNKNOWN,
  type Unknown,
} from './facts.js';

export const POOL_FACTS: readonly FactKind[] = ['NodePool', 'NodeOverlay', ...NODE_CLASS_FACTS];

export function nodeClassOf(pool: NodePool, facts: Facts): NodeClass | Unknown {
  const provider = providerOfPool(pool);
  return provider ? facts.get(nodeClassFactOf(provider), pool.spec.template.spec.nodeClassRef.name) : UNKNOWN;
}

export function liveMarketOf(provider: ProviderModel, facts: Facts): Market | undefined {
  const live = facts.liveMarket();
  return live && providerOfMarket(live) === provider ? live : undefined;
}

/**
 * What a pool draws from: the live market and its class's zones where the cluster has them, and otherwise
 * the offline market, under the cluster's NodeOverlays. The pool of an unknown provider has no catalog.
 */
export function catalogOf(pool: NodePool, facts: Facts): Catalog | undefined {
  const catalog = classCatalogOf(pool, facts);
  return catalog && overlaysIn(facts).apply(catalog, pool);
}

const overlaysAt = memoize((): { overlays?: Overlays } => ({}));

/** Most clusters have no overlay, or not even its CRD, so overlays that cannot be listed count as none. */
export function overlaysIn(facts: Facts): Overlays {
  const objects = facts.list('NodeOverlay');
  if (objects === UNKNOWN || objects.length === 0) return Overlays.NONE;
  const pools = facts.list('NodePool');
  return (overlaysAt(poolsRevision(facts)).overlays ??= Overlays.of(
    objects,
    pools === UNKNOWN ? [] : pools,
    (pool) => classCatalogOf(pool, facts),
  ));
}

function classCatalogOf(pool: NodePool, facts: Facts): Catalog | undefined {
  const provider = providerOfPool(pool);
  if (!provider) return undefined;
  const found = nodeClassOf(pool, facts);
  // A file often has a pool before its class.
  const nodeClass = found === UNKNOWN ? provider.nodeClass.assumedFor(poolRequirements(pool)) : found;
  const classZones = nodeClass ? provider.nodeClass.zonesOf(nodeClass) : [];
  const market =
    liveMarketOf(provider, facts) ??
    provider.offlineMarket(classZones.length > 0 ? classZones : zonesNamedBy(pool, provider));
  return provider.catalog(withSettings(market, facts.nodeSettings?.()), nodeClass);
}

/** The requirements under which a new node of the pool would take the pod, whatever its size. Any one is enough. */
export function waysInto(pool: NodePool, spec: PodSpec): Requirements[] {
  if (blockingTaint(pool.spec.template.spec.taints, spec.tolerations)) return [];
  const offered = poolRequirements(pool);
  return nodeAlternatives(spec)
    .filter((wanted) => !conflictWithPool(offered, wanted))
    .map((wanted) => offered.and(askedOf(pool, wanted)));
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
/** One object for each pair of a revision and a list. */
const revisionAfter = memoize(() => memoize((): object => ({})));

/** The same object until any pool's catalog may have changed: a key for memoizing what depends on them. */
export function poolsRevision(facts: Facts): object {
  let revision = revisionAfter(facts.liveMarket() ?? ABSENT)(facts.nodeSettings?.() ?? ABSENT);
  for (const kind of POOL_FACTS) {
    const objects = facts.list(kind);
    revision = revisionAfter(revision)(objects === UNKNOWN ? ABSENT : objects);
  }
  return revision;
}
