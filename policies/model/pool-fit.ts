// Whether a NodePool can launch a node for a pod, and if not, why. The rules and the planner both ask here,
// and each puts the answer in its own words.
import { decides, offeringLabels } from './catalog/catalog.js';
import type { Catalog, InstanceType, Offering } from './catalog/types.js';
import type { NodePool } from './karpenter.js';
import type { Taint } from './kubernetes.js';
import { LABEL, OFFERING_LABELS } from './labels.js';
import { own } from './objects.js';
import { amountLeft, type DaemonPod, fitsBeside } from './pool-daemons.js';
import { askedOf, conflictWithPool, poolRequirements } from './pools.js';
import type { Requirement } from './requirement.js';
import type { Requirements } from './requirements.js';
import { amountOf, type Resources } from './resources.js';

/** An instance type, with some ways to buy it that all give it the same DaemonSets. */
export interface NodeKind {
  readonly type: InstanceType;
  readonly offerings: readonly Offering[];
  readonly daemons: readonly DaemonPod[];
  /** All the pool's kinds of this instance type, itself included. */
  readonly siblings: readonly NodeKind[];
}

/** The fewest values of a label that a NodeClaim's instance types must have among them. */
export interface MinValues {
  key: string;
  least: number;
}

/** What a pod asks of a new node. A `Conflict` is whatever the caller needs to describe one. */
export interface PodDemands<Kind, Conflict> {
  size: Resources;
  /** The node must meet one of these. */
  alternatives: readonly Requirements[];
  refusedTaint(taints: readonly Taint[] | undefined): Taint | undefined;
  /** Why the pod cannot run beside the kind's DaemonSet pods, such as a host port that both use. */
  conflictOn(kind: Kind): Conflict | undefined;
}

/** What a pool can launch. */
export interface PoolOffer<Kind> {
  kinds: readonly Kind[];
  /** Only for a static pool: those that it launches, with no pod in mind. */
  staticKinds?: readonly Kind[];
  minValues: readonly MinValues[];
  /** Gives a test for the kinds that meet one of the pod's alternatives. */
  filterFor(wanted: Requirements): (kind: Kind) => boolean;
  isOverLimit(kind: Kind): boolean;
}

/** A resource of which no node has enough. `free` is the most that DaemonSets leave of it. */
export interface Shortage {
  name: string;
  needed: number;
  allocatable: number;
  free: number;
}

export interface UnmetMinValues extends MinValues {
  found: number;
}

/** The causes are in the order in which they are checked. `kinds` are those that passed the earlier checks. */
export type Misfit<Kind, Conflict> =
  | { cause: 'taint'; taint: Taint }
  | { cause: 'requirements'; conflicts: Requirement[] }
  | { cause: 'notOffered' }
  | { cause: 'size'; kinds: Kind[]; shortages: Shortage[] }
  | { cause: 'daemonSet'; conflict: Conflict }
  | { cause: 'minValues'; unmet: UnmetMinValues }
  | { cause: 'limit'; kinds: Kind[]; unmet?: UnmetMinValues }
  | { cause: 'static'; kinds: Kind[] };

/** The first check that the pool fails, if any. `offerOf` is called only if taints and requirements pass. */
export function findMisfit<Kind extends NodeKind, Conflict>(
  pool: NodePool,
  pod: PodDemands<Kind, Conflict>,
  offerOf: () => PoolOffer<Kind>,
): Misfit<Kind, Conflict> | undefined {
  const taint = pod.refusedTaint(pool.spec.template.spec.taints);
  if (taint) return { cause: 'taint', taint };
  const conflicts = pod.alternatives.map((wanted) => conflictWithPool(poolRequirements(pool), wanted));
  const alternatives = pod.alternatives.filter((_, index) => !conflicts[index]);
  if (alternatives.length === 0)
    return { cause: 'requirements', conflicts: conflicts.filter((conflict) => conflict !== undefined) };

  const offer = offerOf();
  const filters = alternatives.map((wanted) => offer.filterFor(askedOf(pool, wanted)));
  const canLaunch = (allows: (kind: Kind) => boolean): boolean =>
    // Most pods fit one of the first kinds, so an admission does not list them all.
    offer.minValues.length === 0
      ? (offer.staticKinds ?? offer.kinds).some((kind) => canRun(pod, offer, kind) && allows(kind))
      : launchableKinds(pod, offer, allows).length > 0;
  return filters.some(canLaunch) ? undefined : whyNoKind(pod, offer, filters);
}

/** The kinds that the pool could launch for the pod, under one of its alternatives. */
export function launchableKinds<Kind extends NodeKind>(
  pod: PodDemands<Kind, unknown>,
  offer: PoolOffer<Kind>,
  allows: (kind: Kind) => boolean,
): Kind[] {
  const kinds = (offer.staticKinds ?? offer.kinds).filter((kind) => canRun(pod, offer, kind) && allows(kind));
  return unmetMinValues(offer, kinds) ? [] : kinds;
}

function canRun<Kind extends NodeKind>(
  pod: PodDemands<Kind, unknown>,
  offer: PoolOffer<Kind>,
  kind: Kind,
): boolean {
  return holds(kind, pod.size) && pod.conflictOn(kind) === undefined && !offer.isOverLimit(kind);
}

function holds({ type, daemons }: NodeKind, size: Resources): boolean {
  return fitsBeside(daemons, size, type.allocatable);
}

/** Applies the checks one at a time, until one leaves no kind. */
function whyNoKind<Kind extends NodeKind, Conflict>(
  pod: PodDemands<Kind, Conflict>,
  offer: PoolOffer<Kind>,
  filters: readonly ((kind: Kind) => boolean)[],
): Misfit<Kind, Conflict> {
  const allowed = offer.kinds.filter((kind) => filters.some((allows) => allows(kind)));
  if (allowed.length === 0) return { cause: 'notOffered' };
  const largeEnough = allowed.filter((kind) => holds(kind, pod.size));
  const [first] = largeEnough;
  if (!first) return { cause: 'size', kinds: allowed, shortages: shortagesOf(pod.size, allowed) };
  const kinds = largeEnough.filter((kind) => pod.conflictOn(kind) === undefined);
  const conflict = kinds.length === 0 ? pod.conflictOn(first) : undefined;
  if (conflict !== undefined) return { cause: 'daemonSet', conflict };

  // A NodeClaim is for one alternative, so one alternative alone must meet `minValues`.
  const unmetAmong = (some: Kind[]): UnmetMinValues | undefined => {
    const byAlternative = filters.map((allows) => some.filter(allows)).filter(({ length }) => length > 0);
    const unmet = byAlternative.map((each) => unmetMinValues(offer, each));
    return unmet.includes(undefined) ? undefined : unmet[0];
  };
  const unmet = unmetAmong(kinds);
  if (unmet) return { cause: 'minValues', unmet };
  const affordable = kinds.filter((kind) => !offer.isOverLimit(kind));
  if (offer.staticKinds && affordable.length > 0) return { cause: 'static', kinds };
  return { cause: 'limit', kinds, unmet: unmetAmong(affordable) };
}

function shortagesOf(size: Resources, kinds: readonly NodeKind[]): Shortage[] {
  const mostOf = (amountIn: (kind: NodeKind) => number): number =>
    kinds.reduce((most, kind) => Math.max(most, amountIn(kind)), 0);
  // A pod may request thousands of resources, and few of them are on any node.
  const known = new Set(kinds.flatMap(({ type }) => Object.keys(type.allocatable)));
  return Object.entries(size).flatMap(([name, needed]) => {
    const allocatable = known.has(name) ? mostOf(({ type }) => amountOf(type.allocatable, name)) : 0;
    const free = allocatable && mostOf(({ type, daemons }) => amountLeft(type.allocatable, daemons, name));
    return needed > free ? [{ name, needed, allocatable, free }] : [];
  });
}

/** The pool's `minValues` on the labels that the catalog can count. */
export function poolMinValues(pool: NodePool, catalog: Catalog): MinValues[] {
  return [...poolRequirements(pool)].flatMap(({ key, minValues: least = 1 }) =>
    least > 1 && decides(catalog, key) ? [{ key, least }] : [],
  );
}

/** What a kind adds toward `minValues`. As in Karpenter, a pod's choice of zone or capacity type takes none away. */
export function labelValuesOf({ type, offerings, siblings }: NodeKind, key: string): string[] {
  const isZone = key === LABEL.zone || key === LABEL.zoneId;
  const sold = (): readonly Offering[] => (isZone ? offerings : siblings.flatMap((kind) => kind.offerings));
  const labelled = OFFERING_LABELS.has(key) ? sold().map(offeringLabels) : [type.labels];
  return labelled.flatMap((labels) => own(labels, key) ?? []);
}

/** What a static pool's node must still have room for. */
export const SMALLEST_POD: Resources = { cpu: 1, memory: 1, pods: 1 };

/** A static pool meets `minValues` before any pod comes, so for it all usable kinds count. */
function unmetMinValues<Kind extends NodeKind>(
  offer: PoolOffer<Kind>,
  kinds: Kind[],
): UnmetMinValues | undefined {
  for (const { key, least } of offer.minValues) {
    const counted = offer.staticKinds ? offer.kinds.filter((kind) => holds(kind, SMALLEST_POD)) : kinds;
    const found = new Set(counted.flatMap((kind) => labelValuesOf(kind, key))).size;
    if (found < least) return { key, least, found };
  }
  return undefined;
}
