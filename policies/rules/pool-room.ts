// Which of a pool's instance types could hold a pod, and if none, why.
import { offeringLabels, type Option } from '../model/catalog/catalog.js';
import type { Catalog, InstanceType, Offering } from '../model/catalog/types.js';
import type { NodePool } from '../model/karpenter.js';
import { isCloudLabel, OFFERING_LABELS } from '../model/labels.js';
import { memoize } from '../model/memo.js';
import { keyOf, own } from '../model/objects.js';
import { DaemonsOfPool } from '../model/pool-daemons.js';
import { isStaticPool, poolRequirements } from '../model/pools.js';
import type { Requirement } from '../model/requirement.js';
import { amountOf, fitsIn, formatAmount, parseResources, type Resources } from '../model/resources.js';
import { amountLeft, type Daemon, fitsBeside } from './daemon-overhead.js';
import { type NodeFilter, type NodeKind, nodeKindsOf } from './node-kinds.js';

export interface Obstacle {
  /** Follows the pool's name. */
  reason: string;
  /** It rests on something that the catalog does not know. */
  isDoubtful?: boolean;
}

/** What a pod needs of a node, besides its labels and taints. */
export interface Applicant {
  size: Resources;
  /** The DaemonSets that it cannot run beside, each with the reason. */
  conflicts?: ReadonlyMap<Daemon, string>;
}

const SMALLEST_POD: Resources = { cpu: 1, memory: 1, pods: 1 };

/** The room on the nodes of one pool. */
export class PoolRoom {
  /** All that the pool's requirements allow. */
  readonly kinds: readonly NodeKind[];
  /** Those that it would launch. */
  private readonly launched: readonly NodeKind[];
  private readonly limits: [name: string, amount: number][];
  private readonly floors: Requirement[];
  /** Whether `minValues` counts only the types that hold a pod. A static pool meets it before any pod comes. */
  private readonly hasPodMinValues: boolean;

  constructor(
    private readonly pool: NodePool,
    readonly catalog: Catalog,
    options: readonly Option[],
    daemons: readonly Daemon[],
  ) {
    const requirements = poolRequirements(pool);
    const onNodes = new DaemonsOfPool(
      { requirements, taints: pool.spec.template.spec.taints, catalog },
      daemons,
    );
    this.kinds = nodeKindsOf(options, catalog, onNodes);
    this.limits = Object.entries(parseResources(pool.spec.limits));
    this.floors = [...requirements].filter(
      ({ key, minValues = 1 }) => minValues > 1 && isCloudLabel(key) && !catalog.unknownLabels.has(key),
    );
    this.hasPodMinValues = this.floors.length > 0 && !isStaticPool(pool);
    const launched = isStaticPool(pool)
      ? nodeKindsOf(this.cheapest(options, onNodes), catalog, onNodes)
      : this.kinds;
    this.launched = launched.filter(({ type }) => !this.limitPassedBy(type));
  }

  /** The kinds that the pool would launch and that hold the pod, whatever its labels. */
  holding(pod: Applicant): NodeKind[] {
    return this.launched.filter((kind) => holds(kind, pod));
  }

  /** Whether the pool could launch one of the `holding` kinds for a pod that needs `filter`. */
  offers(holding: readonly NodeKind[], { allows }: NodeFilter): boolean {
    return this.hasPodMinValues
      ? this.unmetMinValues(holding.filter(allows)) === undefined
      : holding.some(allows);
  }

  /** Whether it `offers` a node for any of the filters. Most pods fit one of the first kinds that are tried. */
  takes(pod: Applicant, filters: readonly NodeFilter[]): boolean {
    if (!this.hasPodMinValues)
      return this.launched.some((kind) => holds(kind, pod) && filters.some(({ allows }) => allows(kind)));
    const holding = this.holding(pod);
    return filters.some((filter) => this.offers(holding, filter));
  }

  /** `allowed` are the kinds that any of the `filters` allows, and the pool `takes` the pod on none. */
  whyNone(
    pod: Applicant,
    allowed: readonly NodeKind[],
    filters: readonly NodeFilter[],
    knowsDisk: boolean,
  ): Obstacle {
    const largeEnough = allowed.filter((kind) => holds(kind, { size: pod.size }));
    if (largeEnough.length === 0) return tooLarge(pod.size, allowed, this.catalog, knowsDisk);

    const roomy = largeEnough.filter((kind) => holds(kind, pod));
    const [example] = roomy;
    if (!example) {
      const [rival, conflict] =
        [...(pod.conflicts ?? [])].find(([it]) => largeEnough[0]?.daemons.includes(it)) ?? [];
      return { reason: `runs DaemonSet ${rival ? keyOf(rival.pod) : ''}, which ${conflict}` };
    }
    const affordable = roomy.filter(({ type }) => !this.limitPassedBy(type));
    const limit = affordable.length === 0 && this.limitPassedBy(example.type);
    if (limit) {
      const [name, amount] = limit;
      const passing = `a ${example.type.name} passes its limit of ${formatAmount(name, amount)} on ${name}`;
      return { reason: `has limits below any one node that holds the pod (${passing})` };
    }
    const filter = filters.find(({ allows }) => affordable.some(allows));
    const counted = isStaticPool(this.pool)
      ? this.usable()
      : affordable.filter((kind) => filter?.allows(kind));
    const isStatic = `is static, and launches its cheapest node, where the pod needs one such as a ${example.type.name}`;
    return { reason: this.unmetMinValues(counted) ?? isStatic };
  }

  /** The first of the pool's limits that one node of this type passes by itself. */
  private limitPassedBy({ capacity }: InstanceType): [name: string, amount: number] | undefined {
    return this.limits.find(([name, amount]) => (name === 'nodes' ? 1 : amountOf(capacity, name)) > amount);
  }

  private unmetMinValues(kinds: readonly NodeKind[]): string | undefined {
    const types = new Set(kinds.map(({ type }) => type));
    for (const { key, minValues = 1 } of this.floors) {
      const labels = OFFERING_LABELS.has(key)
        ? [...this.offeringsOf(types)].map(offeringLabels)
        : [...types].map((type) => type.labels);
      const { size } = new Set(labels.map((it) => own(it, key)).filter((value) => value !== undefined));
      if (size < minValues)
        return `asks for ${minValues} values of ${key} in minValues, and the types that hold the pod have ${size}`;
    }
    return undefined;
  }

  /** As in Karpenter, a pod's own choice of zone or capacity type takes no value away from `minValues`. */
  private offeringsOf(types: ReadonlySet<InstanceType>): Set<Offering> {
    const all = new Set<Offering>();
    for (const { type, offerings } of this.kinds)
      if (types.has(type)) for (const it of offerings) all.add(it);
    return all;
  }

  private usable(): NodeKind[] {
    return this.kinds.filter((kind) => holds(kind, { size: SMALLEST_POD }));
  }

  /** A static pool launches with no pod in mind: spot first, metal and accelerators last, and then by price. */
  private cheapest(options: readonly Option[], onNodes: DaemonsOfPool<Daemon>): Option[] {
    if (this.unmetMinValues(this.usable())) return [];
    const ranked = options.flatMap(({ type, offerings }) => {
      const isLastResort = type.isLastResort && this.floors.length === 0;
      return offerings
        .filter((offering) => fitsBeside(onNodes.on(type, offering), SMALLEST_POD, type.allocatable))
        .map((offering) => ({
          type,
          offering,
          tier: (isLastResort ? 2 : 0) + (offering.capacityType === 'spot' ? 0 : 1),
        }));
    });
    const [best] = ranked.sort((a, b) => a.tier - b.tier || a.offering.price - b.offering.price);
    return ranked
      .filter(({ tier, offering }) => tier === best?.tier && offering.price === best.offering.price)
      .map(({ type, offering }) => ({ type, offerings: [offering] }));
  }
}

function holds({ type, daemons }: NodeKind, { size, conflicts }: Applicant): boolean {
  return (
    fitsBeside(daemons, size, type.allocatable) &&
    !(conflicts?.size && daemons.some((it) => conflicts.has(it)))
  );
}

function tooLarge(
  size: Resources,
  kinds: readonly NodeKind[],
  catalog: Catalog,
  knowsDisk: boolean,
): Obstacle {
  const mostOf = (amountIn: (kind: NodeKind) => number): number =>
    kinds.reduce((most, kind) => Math.max(most, amountIn(kind)), 0);
  const sold = resourcesSold(catalog);
  const short = Object.entries(size).flatMap(([name, needed]) => {
    const whole = sold.has(name) ? mostOf(({ type }) => amountOf(type.allocatable, name)) : 0;
    const left = whole && mostOf(({ type, daemons }) => amountLeft(type.allocatable, daemons, name));
    return needed > left ? [{ name, needed, whole, left }] : [];
  });
  if (short.length === 0) {
    const isForDaemons = kinds.some(({ type }) => fitsIn(size, type.allocatable));
    return {
      reason: `has no instance type that meets all its requests at once${isForDaemons ? ' after DaemonSets' : ''}`,
    };
  }
  const parts = short.map(({ name, needed, whole, left }) =>
    whole === 0
      ? `no ${name}`
      : `at most ${formatAmount(name, left)} of ${name}${left < whole ? ' after DaemonSets' : ''} (the pod needs ${formatAmount(name, needed)})`,
  );
  // Device plugins and node settings add resources that no catalog lists.
  const isUnknowable = (name: string): boolean =>
    name === 'ephemeral-storage' ? !knowsDisk : !sold.has(name);
  return {
    reason: `offers ${parts.join(' and ')}`,
    isDoubtful: short.every(({ name }) => isUnknowable(name)),
  };
}

const resourcesSold = memoize(
  ({ types }: Catalog) => new Set(types.flatMap(({ capacity }) => Object.keys(capacity))),
);
