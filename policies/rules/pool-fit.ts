// Whether a pool could ever launch a node for a pod, and if not, why.
import { type Facts, UNKNOWN } from '../engine/facts.js';
import { catalogOf, nodeClassOf, waysInto } from '../engine/reach.js';
import type { Option } from '../model/catalog/catalog.js';
import type { Catalog, Offering } from '../model/catalog/types.js';
import type { NodePool } from '../model/karpenter.js';
import type { PodSpec } from '../model/kubernetes.js';
import { isCloudLabel, LABEL } from '../model/labels.js';
import { memoize } from '../model/memo.js';
import { conflictWithPool, poolOptIn, poolRequirements } from '../model/pools.js';
import type { ProviderModel } from '../model/provider.js';
import { nodeAlternatives, type Requirements } from '../model/requirements.js';
import type { Resources } from '../model/resources.js';
import { blockingTaint, formatTaint } from '../model/taints.js';
import { isProviderLabel, providerOfMarket, providerOfPool } from '../providers/index.js';
import type { Daemon } from './daemon-overhead.js';
import { type NodeFilter, nodeFilterOf, type NodeKind } from './node-kinds.js';
import { brief, limitedTo, listedValues, possibleOptions, unseenTypes, without } from './pool-offer.js';
import { type Obstacle, PoolRoom } from './pool-room.js';

export type { Obstacle } from './pool-room.js';

/** The nodes that a pool could launch for a pod. */
export interface Opening {
  /** Each is the pool's requirements with one of the pod's alternatives. */
  ways: readonly Requirements[];
  /** Absent where the catalog cannot list them all. */
  nodes?: {
    catalog: Catalog;
    kinds: readonly NodeKind[];
    offerings: readonly Offering[];
    /** Whether the catalog has the cluster's own zones. */
    knowsZones: boolean;
    mayReserve: boolean;
  };
}

/** DaemonSets are counted. `conflicts` are those that the pod cannot run beside, each with the reason. */
export function obstacleIn(
  pool: NodePool,
  spec: PodSpec,
  size: Resources,
  facts: Facts,
  daemons: readonly Daemon[],
  conflicts?: ReadonlyMap<Daemon, string>,
): Obstacle | undefined {
  const taint = blockingTaint(pool.spec.template.spec.taints, spec.tolerations);
  if (taint) return { reason: `has the taint ${formatTaint(taint)}` };
  const ways = waysInto(pool, spec);
  if (ways.length === 0) return labelObstacle(pool, spec);
  if (pool.spec.replicas === 0) return { reason: 'is static, and has no replicas' };
  const room = roomOf(pool, facts, daemons);
  if (!room) return undefined;

  const { catalog } = room;
  const onSale = ways.filter((way) => !purchaseObstacle(pool, way, facts));
  const filters = onSale.map((way) => filterFor(way, pool, catalog, facts));
  if (room.takes({ size, conflicts }, filters)) return undefined;

  const unsold = ways.flatMap((way) => purchaseObstacle(pool, way, facts) ?? []);
  const isDoubtful = unsold.some((it) => it.isDoubtful) || onSale.some((way) => unseenTypes(catalog, way));
  if (onSale.length === 0) return { reason: unsold[0]?.reason ?? '', isDoubtful };
  const allowed = room.kinds.filter((kind) => filters.some(({ allows }) => allows(kind)));
  if (allowed.length === 0) return { reason: describeNoType(spec), isDoubtful };
  const obstacle = room.whyNone({ size, conflicts }, allowed, filters, nodeClassOf(pool, facts) !== UNKNOWN);
  return { ...obstacle, isDoubtful: isDoubtful || obstacle.isDoubtful };
}

/** Where the pool runs the pod, or might for all that is known. */
export function openingIn(
  pool: NodePool,
  spec: PodSpec,
  size: Resources,
  facts: Facts,
  daemons: readonly Daemon[],
  conflicts?: ReadonlyMap<Daemon, string>,
): Opening | undefined {
  const obstacle = obstacleIn(pool, spec, size, facts, daemons, conflicts);
  if (obstacle && !obstacle.isDoubtful) return undefined;
  const room = roomOf(pool, facts, daemons);
  const ways = waysInto(pool, spec);
  if (obstacle || !room || ways.some((way) => unseenTypes(room.catalog, way)))
    return { ways: ways.length > 0 ? ways : [poolRequirements(pool)] };

  const { catalog } = room;
  const holding = room.holding({ size, conflicts });
  const open = ways
    .map((way) => ({ way, ...filterFor(way, pool, catalog, facts) }))
    .filter((filter) => room.offers(holding, filter));
  const kinds = holding.filter((kind) => open.some(({ allows }) => allows(kind)));
  const offerings = new Set<Offering>();
  for (const { allows, offerings: wanted } of open) {
    for (const offering of wanted) {
      const isSold =
        offerings.has(offering) || kinds.some((kind) => kind.offerings.includes(offering) && allows(kind));
      if (isSold) offerings.add(offering);
    }
  }
  const nodes = {
    catalog,
    kinds,
    offerings: [...offerings],
    knowsZones: knowsZones(pool, catalog, facts),
    mayReserve: mayReserve(pool, facts),
  };
  return { ways: open.map(({ way }) => way), nodes };
}

/** A reservation stands in for an on-demand instance, but only where the pool can have one. */
function filterFor(way: Requirements, pool: NodePool, catalog: Catalog, facts: Facts): NodeFilter {
  const bought = mayReserve(pool, facts) ? way : limitedTo(way, LABEL.capacityType, ['spot', 'on-demand']);
  return nodeFilterOf(inKnownRegion(bought, pool, catalog, facts), catalog);
}

/** Where the class is not known, a pool that lists reservations is taken to have some. */
function mayReserve(pool: NodePool, facts: Facts): boolean {
  const nodeClass = nodeClassOf(pool, facts);
  if (nodeClass !== UNKNOWN) return providerOfPool(pool)?.nodeClass.selectsReservations(nodeClass) ?? false;
  return listedValues(poolRequirements(pool), LABEL.capacityType)?.includes('reserved') ?? false;
}

const rooms = memoize(() => memoize(() => memoize((): { room?: PoolRoom } => ({}))));

/** Another provider's pool has none. */
function roomOf(pool: NodePool, facts: Facts, daemons: readonly Daemon[]): PoolRoom | undefined {
  const catalog = catalogOf(pool, facts);
  if (!catalog) return undefined;
  const slot = rooms(daemons)(pool)(catalog);
  return (slot.room ??= new PoolRoom(
    pool,
    catalog,
    optionsOn(poolRequirements(pool), pool, catalog, facts),
    daemons,
  ));
}

/** A way of buying that the pool or its class has to ask for, and a pod alone cannot. */
function purchaseObstacle(pool: NodePool, way: Requirements, facts: Facts): Obstacle | undefined {
  const optIn = poolOptIn(way);
  if (optIn && poolRequirements(pool).allows(...optIn))
    return { reason: 'does not itself ask for the tenancy that the pod needs', isDoubtful: true };
  if (!needsReservation(way) || !way.allows(LABEL.capacityType, 'reserved')) return undefined;
  if (mayReserve(pool, facts)) return undefined;
  return nodeClassOf(pool, facts) === UNKNOWN
    ? { reason: 'would need a capacity reservation, and its class was not found', isDoubtful: true }
    : { reason: 'would need a capacity reservation, and its class selects none' };
}

function needsReservation(way: Requirements): boolean {
  return !way.allows(LABEL.capacityType, 'spot') && !way.allows(LABEL.capacityType, 'on-demand');
}

function describeNoType(spec: PodSpec): string {
  const wanted = nodeAlternatives(spec).flatMap((it) => [...it].filter(({ key }) => isCloudLabel(key)));
  return wanted.length > 0
    ? `has no instance type with ${wanted.map(brief).join(' and ')}`
    : 'allows no instance type';
}

/** Whether the pool can launch anything under requirements that include its own. */
export function canLaunch(pool: NodePool, way: Requirements, facts: Facts): boolean {
  if (way.contradiction()) return false;
  const catalog = catalogOf(pool, facts);
  if (!catalog) return [...way].every(({ key, allowsAbsent }) => allowsAbsent || !isProviderLabel(key));
  // Most accounts have no reservations, so only a pool that lists them is taken to have some.
  if (needsReservation(way) && !listedValues(poolRequirements(pool), LABEL.capacityType)) return false;
  if (optionsOn(way, pool, catalog, facts).length > 0) return true;
  // A family that is newer than the catalog is taken to be sold in every way, and to have no accelerators.
  const needsAccelerator = providerOfMarket(catalog).labels.accelerators.some(
    (key) => !way.allows(key, undefined),
  );
  return !needsAccelerator && unseenTypes(catalog, way) !== undefined;
}

function knowsZones(pool: NodePool, catalog: Catalog, facts: Facts): boolean {
  const nodeClass = nodeClassOf(pool, facts);
  return (
    catalog.source === 'live' ||
    (nodeClass !== UNKNOWN && providerOfMarket(catalog).nodeClass.zonesOf(nodeClass).length > 0)
  );
}

function optionsOn(way: Requirements, pool: NodePool, catalog: Catalog, facts: Facts): readonly Option[] {
  return possibleOptions(catalog, inKnownRegion(way, pool, catalog, facts));
}

function inKnownRegion(way: Requirements, pool: NodePool, catalog: Catalog, facts: Facts): Requirements {
  const isKnown = knowsZones(pool, catalog, facts) || listedValues(poolRequirements(pool), LABEL.zone);
  return isKnown ? way : inAnyRegion(way, providerOfMarket(catalog));
}

/** Another provider gives its nodes labels of its own. */
function labelObstacle(pool: NodePool, spec: PodSpec): Obstacle {
  const offered = poolRequirements(pool);
  const conflicts = nodeAlternatives(spec).flatMap((wanted) => conflictWithPool(offered, wanted) ?? []);
  const isDoubtful = !providerOfPool(pool) && conflicts.some(({ key }) => !offered.get(key));
  return { reason: `cannot meet ${conflicts.map(brief).join(' or ')}`, isDoubtful };
}

/** Nothing says which region the cluster is in, so a pod may name any. */
function inAnyRegion(way: Requirements, { naming }: ProviderModel): Requirements {
  const isElsewhere = listedValues(way, LABEL.zone)?.some(naming.isForeignZone);
  return isElsewhere ? without(way, LABEL.region, LABEL.zone) : without(way, LABEL.region);
}
