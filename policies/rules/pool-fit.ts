// Whether a pool could ever launch a node for a pod, and if not, why.
import { type Facts, UNKNOWN, type Unknown } from '../engine/facts.js';
import { catalogOf, waysInto } from '../engine/reach.js';
import type { Option } from '../model/catalog/catalog.js';
import { isForeignZone } from '../model/catalog/embedded.js';
import type { Catalog } from '../model/catalog/types.js';
import type { NodeClass, NodePool } from '../model/karpenter.js';
import type { PodSpec } from '../model/kubernetes.js';
import { isCloudLabel, LABEL } from '../model/labels.js';
import { valueAt } from '../model/objects.js';
import { conflictWithPool, isEc2Pool, poolRequirements } from '../model/pools.js';
import { nodeAlternatives, type Requirements } from '../model/requirements.js';
import type { Resources } from '../model/resources.js';
import { blockingTaint, formatTaint } from '../model/taints.js';
import { type Daemon, daemonsIn, daemonsOfPool } from './daemon-overhead.js';
import { type Applicant, type Launcher, type Obstacle, optionsHolding, whyNoneHolds } from './pool-room.js';
import { brief, listedValues, possibleOptions, unseenTypes, without } from './pool-offer.js';

export type { Obstacle } from './pool-room.js';

/** A way in which a pool could launch a node for a pod. */
export interface Opening {
  pool: NodePool;
  /** The pool's requirements, and one of the pod's alternatives. */
  way: Requirements;
  catalog?: Catalog;
  /** The types that hold the pod. Absent where the catalog cannot list them all. */
  options?: readonly Option[];
  /** Whether the catalog has the cluster's own zones. */
  knowsZones?: boolean;
}

/** DaemonSets are counted. `conflicts` are those that the pod cannot run beside, each with the reason. */
export function obstacleIn(
  pool: NodePool,
  spec: PodSpec,
  size: Resources,
  facts: Facts,
  conflicts?: ReadonlyMap<Daemon, string>,
): Obstacle | undefined {
  const taint = blockingTaint(pool.spec.template.spec.taints, spec.tolerations);
  if (taint) return { reason: `has the taint ${formatTaint(taint)}` };
  const ways = waysInto(pool, spec);
  if (ways.length === 0) return labelObstacle(pool, spec);
  if (pool.spec.replicas === 0) return { reason: 'is static, and has no replicas' };
  const launcher = launcherOf(pool, facts);
  if (!launcher) return undefined;

  const { catalog } = launcher;
  const applicant: Applicant = { size, conflicts };
  const onSale = ways.filter((way) => !purchaseObstacle(pool, way, facts));
  const holds = (way: Requirements): boolean =>
    optionsHolding(applicant, optionsOn(way, pool, catalog, facts), launcher, 1).length > 0;
  if (onSale.some(holds)) return undefined;

  const unsold = ways.flatMap((way) => purchaseObstacle(pool, way, facts) ?? []);
  const isDoubtful = unsold.some((it) => it.isDoubtful) || onSale.some((way) => unseenTypes(catalog, way));
  if (onSale.length === 0) return { reason: unsold[0]?.reason ?? '', isDoubtful };
  const choices = onSale.map((way) => optionsOn(way, pool, catalog, facts));
  if (choices.every((options) => options.length === 0)) return { reason: describeNoType(spec), isDoubtful };
  const obstacle = whyNoneHolds(applicant, choices, launcher);
  return { ...obstacle, isDoubtful: isDoubtful || obstacle.isDoubtful };
}

/** Every way in which the pool runs the pod, or might for all that is known. */
export function openingsIn(
  pool: NodePool,
  spec: PodSpec,
  size: Resources,
  facts: Facts,
  conflicts?: ReadonlyMap<Daemon, string>,
): Opening[] {
  const obstacle = obstacleIn(pool, spec, size, facts, conflicts);
  if (obstacle && !obstacle.isDoubtful) return [];
  const launcher = launcherOf(pool, facts);
  const ways = waysInto(pool, spec);
  if (ways.length === 0) return [{ pool, way: poolRequirements(pool) }];
  return ways.flatMap((way): Opening[] => {
    if (obstacle || !launcher || unseenTypes(launcher.catalog, way)) return [{ pool, way }];
    const { catalog } = launcher;
    const options = optionsHolding({ size, conflicts }, optionsOn(way, pool, catalog, facts), launcher);
    return options.length > 0
      ? [{ pool, way, catalog, options, knowsZones: knowsZones(pool, catalog, facts) }]
      : [];
  });
}

function launcherOf(pool: NodePool, facts: Facts): Launcher | undefined {
  const catalog = catalogOf(pool, facts);
  if (!catalog) return undefined;
  const daemons = daemonsOfPool(daemonsIn(facts), pool, catalog);
  return { pool, catalog, daemons, knowsDisk: classOf(pool, facts) !== UNKNOWN };
}

/** A way of buying that the pool or its class has to ask for, and a pod alone cannot. */
function purchaseObstacle(pool: NodePool, way: Requirements, facts: Facts): Obstacle | undefined {
  if (!way.allows(LABEL.tenancy, 'default') && poolRequirements(pool).allows(LABEL.tenancy, 'default'))
    return { reason: 'does not itself ask for the tenancy that the pod needs', isDoubtful: true };
  if (!needsReservation(way) || !way.allows(LABEL.capacityType, 'reserved')) return undefined;
  const nodeClass = classOf(pool, facts);
  if (nodeClass === UNKNOWN)
    return { reason: 'would need a capacity reservation, and its class was not found', isDoubtful: true };
  return valueAt(nodeClass, 'spec.capacityReservationSelectorTerms')
    ? undefined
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
  if (!catalog)
    return [...way].every(({ key, allowsAbsent }) => allowsAbsent || !key.startsWith('karpenter.k8s.aws/'));
  // Most accounts have no reservations, so only a pool that lists them is taken to have some.
  if (needsReservation(way) && !listedValues(poolRequirements(pool), LABEL.capacityType)) return false;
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

function knowsZones(pool: NodePool, catalog: Catalog, facts: Facts): boolean {
  const nodeClass = classOf(pool, facts);
  return catalog.source === 'live' || (nodeClass !== UNKNOWN && Boolean(nodeClass.status?.subnets?.length));
}

function optionsOn(way: Requirements, pool: NodePool, catalog: Catalog, facts: Facts): readonly Option[] {
  const isRegionKnown = knowsZones(pool, catalog, facts) || listedValues(poolRequirements(pool), LABEL.zone);
  return possibleOptions(catalog, isRegionKnown ? way : inAnyRegion(way));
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
