// Whether a pool could ever launch a node for a pod, and if not, why.
import { type Facts, UNKNOWN, type Unknown } from '../engine/facts.js';
import { catalogOf, waysInto } from '../engine/reach.js';
import type { Option } from '../model/catalog/catalog.js';
import { isForeignZone } from '../model/catalog/embedded.js';
import type { Catalog } from '../model/catalog/types.js';
import type { NodeClass, NodePool } from '../model/karpenter.js';
import type { PodSpec } from '../model/kubernetes.js';
import { isCloudLabel, LABEL } from '../model/labels.js';
import { conflictWithPool, isEc2Pool, poolRequirements } from '../model/pools.js';
import { nodeAlternatives, type Requirements } from '../model/requirements.js';
import { amountOf, fitsIn, formatAmount, type Resources } from '../model/resources.js';
import { blockingTaint, formatTaint } from '../model/taints.js';
import { brief, listedValues, possibleOptions, unseenTypes, without } from './pool-offer.js';

export interface Obstacle {
  /** Follows the pool's name. */
  reason: string;
  /** It rests on something that the catalog does not know. */
  isDoubtful?: boolean;
}

export function obstacleIn(
  pool: NodePool,
  spec: PodSpec,
  size: Resources,
  facts: Facts,
): Obstacle | undefined {
  const taint = blockingTaint(pool.spec.template.spec.taints, spec.tolerations);
  if (taint) return { reason: `has the taint ${formatTaint(taint)}` };
  const ways = waysInto(pool, spec);
  if (ways.length === 0) return labelObstacle(pool, spec);
  const catalog = catalogOf(pool, facts);
  if (!catalog) return undefined;

  const options = ways.flatMap((way) => optionsOn(way, pool, catalog, facts));
  if (options.some(({ type }) => fitsIn(size, type.allocatable))) return undefined;

  const isUnseen = ways.some((way) => unseenTypes(catalog, way));
  if (options.length === 0) {
    const wanted = nodeAlternatives(spec).flatMap((it) => [...it].filter(({ key }) => isCloudLabel(key)));
    const reason =
      wanted.length > 0
        ? `has no instance type with ${wanted.map(brief).join(' and ')}`
        : 'allows no instance type';
    return { reason, isDoubtful: isUnseen };
  }
  const short = shortages(size, options);
  const isUnknowable = ({ name }: Shortage): boolean =>
    name === 'ephemeral-storage' ? classOf(pool, facts) === UNKNOWN : !isSold(name, catalog);
  return { reason: describe(short), isDoubtful: isUnseen || (short.length > 0 && short.every(isUnknowable)) };
}

/** Whether the pool can launch anything under requirements that include its own. */
export function canLaunch(pool: NodePool, way: Requirements, facts: Facts): boolean {
  if (way.contradiction()) return false;
  const catalog = catalogOf(pool, facts);
  if (!catalog)
    return [...way].every(({ key, allowsAbsent }) => allowsAbsent || !key.startsWith('karpenter.k8s.aws/'));
  // Most accounts have no reservations, so only a pool that lists them is taken to have some.
  const needsReservation =
    !way.allows(LABEL.capacityType, 'spot') && !way.allows(LABEL.capacityType, 'on-demand');
  if (needsReservation && !listedValues(poolRequirements(pool), LABEL.capacityType)) return false;
  if (optionsOn(way, pool, catalog, facts).length > 0) return true;
  // A family that is newer than the catalog is taken to be sold in every way, and to have no accelerators.
  const needsAccelerator = [LABEL.gpuCount, LABEL.acceleratorCount].some(
    (key) => !way.allows(key, undefined),
  );
  return !needsAccelerator && unseenTypes(catalog, way) !== undefined;
}

function classOf(pool: NodePool, facts: Facts): NodeClass | Unknown {
  return facts.get('EC2NodeClass', pool.spec.template.spec.nodeClassRef.name);
}

function optionsOn(way: Requirements, pool: NodePool, catalog: Catalog, facts: Facts): readonly Option[] {
  const nodeClass = classOf(pool, facts);
  const hasSubnets = nodeClass !== UNKNOWN && Boolean(nodeClass.status?.subnets?.length);
  return possibleOptions(catalog, hasSubnets || catalog.source === 'live' ? way : inAnyRegion(way));
}

/** Another provider gives its nodes labels of its own. */
function labelObstacle(pool: NodePool, spec: PodSpec): Obstacle {
  const offered = poolRequirements(pool);
  const conflicts = nodeAlternatives(spec).flatMap((wanted) => conflictWithPool(offered, wanted) ?? []);
  const isDoubtful = !isEc2Pool(pool) && conflicts.some(({ key }) => !offered.get(key));
  return { reason: `cannot meet ${conflicts.map(brief).join(' or ')}`, isDoubtful };
}

/** Nothing says which region the cluster is in, so a pod may name any. */
function inAnyRegion(way: Requirements): Requirements {
  const isElsewhere = listedValues(way, LABEL.zone)?.some(isForeignZone);
  return isElsewhere ? without(way, LABEL.region, LABEL.zone) : without(way, LABEL.region);
}

interface Shortage {
  name: string;
  needed: number;
  most: number;
}

function shortages(size: Resources, options: readonly Option[]): Shortage[] {
  const mostOf = (name: string): number =>
    options.reduce((most, { type }) => Math.max(most, amountOf(type.allocatable, name)), 0);
  return Object.entries(size)
    .map(([name, needed]) => ({ name, needed, most: mostOf(name) }))
    .filter(({ needed, most }) => needed > most);
}

/** Device plugins and node settings add resources that no catalog lists. */
function isSold(resource: string, catalog: Catalog): boolean {
  return catalog.types.some(({ capacity }) => amountOf(capacity, resource) > 0);
}

function describe(short: Shortage[]): string {
  const parts = short.map(({ name, needed, most }) =>
    most === 0
      ? `no ${name}`
      : `at most ${formatAmount(name, most)} of ${name} (the pod needs ${formatAmount(name, needed)})`,
  );
  return parts.length > 0
    ? `offers ${parts.join(' and ')}`
    : 'has no instance type that meets all its requests at once';
}
