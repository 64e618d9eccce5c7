// Which of a pool's instance types could hold a pod, and if none, why.
import type { Option } from '../model/catalog/catalog.js';
import { hasAccelerator, offeringLabels } from '../model/catalog/instance-labels.js';
import type { Catalog, InstanceType, Offering } from '../model/catalog/types.js';
import type { NodePool } from '../model/karpenter.js';
import { isCloudLabel, OFFERING_LABELS } from '../model/labels.js';
import { memoize } from '../model/memo.js';
import { keyOf, own } from '../model/objects.js';
import type { DaemonsOfPool } from '../model/pool-daemons.js';
import { isStaticPool, poolRequirements } from '../model/pools.js';
import { amountOf, fitsIn, formatAmount, parseResources, type Resources } from '../model/resources.js';
import { count } from '../model/wording.js';
import { amountLeft, type Daemon, fitsBeside } from './daemon-overhead.js';
import { poolOptions } from './pool-offer.js';

export interface Obstacle {
  /** Follows the pool's name. */
  reason: string;
  /** It rests on something that the catalog does not know. */
  isDoubtful?: boolean;
}

/** A pool, with what its nodes are made from. */
export interface Launcher {
  pool: NodePool;
  catalog: Catalog;
  daemons: DaemonsOfPool<Daemon>;
  knowsDisk: boolean;
}

/** What a pod needs of a node, besides its labels and taints. */
export interface Applicant {
  size: Resources;
  /** The DaemonSets that it cannot run beside, each with the reason. */
  conflicts?: ReadonlyMap<Daemon, string>;
}

/** The options on which the pool could launch a node for the pod. It may stop once it has `enough`. */
export function optionsHolding(
  pod: Applicant,
  options: readonly Option[],
  launcher: Launcher,
  enough = Infinity,
): Option[] {
  const { pool } = launcher;
  // A static pool's nodes meet `minValues` before any pod comes.
  const hasFloors = floorsOf(pool).length > 0 && !isStaticPool(pool);
  const holding: Option[] = [];
  for (const option of isStaticPool(pool) ? staticAmong(options, launcher) : options) {
    const narrowed = !limitPassedBy(option.type, pool) && withRoomFor(pod, option, launcher);
    if (narrowed) holding.push(narrowed);
    if (holding.length >= enough && !hasFloors) break;
  }
  return hasFloors && unmetMinValues(holding, launcher) ? [] : holding;
}

function withRoomFor(
  { size, conflicts }: Applicant,
  { type, offerings }: Option,
  { daemons }: Launcher,
): Option | undefined {
  if (!fitsIn(size, type.allocatable)) return undefined;
  const hasRoom = (offering: Offering): boolean => {
    const beside = daemons.on(type, offering);
    return fitsBeside(beside, size, type.allocatable) && !beside.some((daemon) => conflicts?.has(daemon));
  };
  if (!daemons.variesByOffering) return offerings.slice(0, 1).some(hasRoom) ? { type, offerings } : undefined;
  const kept = offerings.filter(hasRoom);
  return kept.length > 0 ? { type, offerings: kept } : undefined;
}

const limitsOf = memoize((pool: NodePool) => Object.entries(parseResources(pool.spec.limits)));

/** The first of the pool's limits that one node of this type passes by itself. */
function limitPassedBy(
  { capacity }: InstanceType,
  pool: NodePool,
): [name: string, limit: number] | undefined {
  return limitsOf(pool).find(([name, limit]) => (name === 'nodes' ? 1 : amountOf(capacity, name)) > limit);
}

const floorsOf = memoize((pool: NodePool) =>
  [...poolRequirements(pool)].filter(({ key, minValues = 1 }) => minValues > 1 && isCloudLabel(key)),
);

function unmetMinValues(holding: readonly Option[], { pool, catalog }: Launcher): string | undefined {
  for (const { key, minValues = 1 } of floorsOf(pool)) {
    const values = new Set<string | undefined>();
    if (OFFERING_LABELS.has(key)) {
      // As in Karpenter, a pod's own choice of zone or capacity type takes no value away.
      const types = new Set(holding.map(({ type }) => type));
      for (const { type, offerings } of poolOptions(pool, catalog))
        for (const offering of types.has(type) ? offerings : [])
          values.add(own(offeringLabels(offering), key));
    } else for (const { type } of holding) values.add(own(type.labels, key));
    values.delete(undefined);
    if (values.size < minValues && !catalog.unknownLabels.has(key))
      return `asks for ${minValues} values of ${key} in minValues, and the types that hold the pod have ${values.size}`;
  }
  return undefined;
}

function usableByStatic(launcher: Launcher): Option[] {
  const anyPod = { size: { cpu: 1, memory: 1, pods: 1 } };
  return poolOptions(launcher.pool, launcher.catalog).flatMap(
    (it) => withRoomFor(anyPod, it, launcher) ?? [],
  );
}

/** A static pool launches with no pod in mind: spot first, metal and accelerators last, and then the cheapest. */
function staticAmong(options: readonly Option[], launcher: Launcher): Option[] {
  const { pool } = launcher;
  const rankOf = ({ spec }: InstanceType, { capacityType, price }: Offering): number => {
    const isLastResort = (spec.bareMetal || hasAccelerator(spec)) && floorsOf(pool).length === 0;
    return (isLastResort ? 2e6 : 0) + (capacityType === 'spot' ? 0 : 1e6) + price;
  };
  const usable = usableByStatic(launcher);
  if (unmetMinValues(usable, launcher)) return [];
  let best = Infinity;
  for (const { type, offerings } of usable)
    for (const offering of offerings) best = Math.min(best, rankOf(type, offering));
  return options
    .map(({ type, offerings }) => ({ type, offerings: offerings.filter((it) => rankOf(type, it) === best) }))
    .filter(({ offerings }) => offerings.length > 0);
}

/** `choices` has the options for each of the pod's alternatives, and `optionsHolding` found none in any. */
export function whyNoneHolds(pod: Applicant, choices: (readonly Option[])[], launcher: Launcher): Obstacle {
  const { pool, daemons } = launcher;
  const withRoom = (applicant: Applicant, options: readonly Option[]): Option[] =>
    options.flatMap((option) => withRoomFor(applicant, option, launcher) ?? []);
  const all = choices.flat();
  const [largeEnough] = withRoom({ size: pod.size }, all);
  if (!largeEnough) return tooLarge(pod.size, all, launcher);

  const roomy = choices.map((options) => withRoom(pod, options)).filter((options) => options.length > 0);
  const [first] = roomy.flat();
  if (!first) {
    const beside = largeEnough.offerings.flatMap((offering) => daemons.on(largeEnough.type, offering));
    const [rival, conflict] = [...(pod.conflicts ?? [])].find(([daemon]) => beside.includes(daemon)) ?? [];
    return { reason: `runs DaemonSet ${rival ? keyOf(rival.pod) : ''}, which ${conflict}` };
  }
  const affordable = roomy.map((options) => options.filter(({ type }) => !limitPassedBy(type, pool)));
  const limit = affordable.every(({ length }) => length === 0) && limitPassedBy(first.type, pool);
  if (limit) {
    const [name, amount] = limit;
    const example = `a ${first.type.name} passes its limit of ${formatAmount(name, amount)} on ${name}`;
    return { reason: `has limits below any one node that holds the pod (${example})` };
  }
  const [most = []] = affordable.sort((a, b) => b.length - a.length);
  return {
    reason:
      unmetMinValues(isStaticPool(pool) ? usableByStatic(launcher) : most, launcher) ??
      `is static, and launches its cheapest instance type, which is not among the ${count(most.length, 'type')} that could run the pod`,
  };
}

function tooLarge(
  size: Resources,
  options: readonly Option[],
  { catalog, daemons, knowsDisk }: Launcher,
): Obstacle {
  const mostOf = (amountIn: (type: InstanceType, offering: Offering) => number): number => {
    let most = 0;
    for (const { type, offerings } of options)
      for (const offering of daemons.variesByOffering ? offerings : offerings.slice(0, 1))
        most = Math.max(most, amountIn(type, offering));
    return most;
  };
  const short = Object.entries(size).flatMap(([name, needed]) => {
    const whole = mostOf(({ allocatable }) => amountOf(allocatable, name));
    const left =
      whole && mostOf((type, offering) => amountLeft(type.allocatable, daemons.on(type, offering), name));
    return needed > left ? [{ name, needed, whole, left }] : [];
  });
  if (short.length === 0) {
    const isForDaemons = options.some(({ type }) => fitsIn(size, type.allocatable));
    return {
      reason: `has no instance type that meets all its requests at once${isForDaemons ? ' after DaemonSets' : ''}`,
    };
  }
  const parts = short.map(({ name, needed, whole, left }) =>
    whole === 0
      ? `no ${name}`
      : `at most ${formatAmount(name, left)} of ${name}${left < whole ? ' after DaemonSets' : ''} (the pod needs ${formatAmount(name, needed)})`,
  );
  const isUnknowable = (name: string): boolean =>
    name === 'ephemeral-storage' ? !knowsDisk : !isSold(name, catalog);
  return {
    reason: `offers ${parts.join(' and ')}`,
    isDoubtful: short.every(({ name }) => isUnknowable(name)),
  };
}

/** Device plugins and node settings add resources that no catalog lists. */
function isSold(resource: string, catalog: Catalog): boolean {
  return catalog.types.some(({ capacity }) => amountOf(capacity, resource) > 0);
}
