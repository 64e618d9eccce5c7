import type { InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import type { Labels, Taint } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import type { NodeKind } from '../../../policies/model/pool-fit.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import { getOrAdd, sum } from '../../../policies/model/collections.js';
import type { PodGroup } from '../state/pod-group.js';
import { ResourceVector } from '../state/resource-vector.js';
import type { NodeFacts, TopologyGroup } from '../state/topology-group.js';
import type { LaunchLimit } from './limits.js';
import type { NodeClaimTemplate } from './node-claim-template.js';

const MAX_ZONES = 31;

/** Gives each zone a bit, so that a set of zones is one number. */
export class ZoneBits {
  private readonly known = new Map<string, { bit: number; id?: string }>();

  /** Zero for a zone that there is no bit left for. */
  bitOf({ zone, zoneId: id }: Offering): number {
    const { size } = this.known;
    return getOrAdd(this.known, zone, () => ({ bit: size < MAX_ZONES ? 1 << size : 0, id })).bit;
  }

  /** A zone ID that the catalog does not know rules nothing out. */
  allowedBy(requirements: Requirements): number {
    let bits = 0;
    for (const [zone, { bit, id }] of this.known) {
      const isIdAllowed = id === undefined || requirements.allows(LABEL.zoneId, id);
      if (isIdAllowed && requirements.allows(LABEL.zone, zone)) bits |= bit;
    }
    return bits;
  }

  namesOf(zones: number): string[] {
    return [...this.known].filter(([, { bit }]) => (bit & zones) !== 0).map(([zone]) => zone);
  }
}

const CAPACITY_ORDER: readonly CapacityType[] = ['reserved', 'spot', 'on-demand'];

/** Beside steady types, a burstable one is an ordinary choice within its baseline, and a last resort past it. */
export const BASELINE_USES = ['within', 'past'] as const;
export type BaselineUse = (typeof BASELINE_USES)[number];

export function isSteady({ type }: { type: InstanceType }): boolean {
  return type.baselineCpu === undefined && !type.isLastResort;
}

/** One kind of new node: an instance type of a pool, of one capacity type, in any of some zones. */
export class LaunchOption implements NodeKind, NodeFacts {
  /** Its place in the order of preference: by pool weight, then tier, then price. */
  index = 0;
  siblings: readonly LaunchOption[] = [];
  /** The type's offerings that the pool allows and policy's price cap does not. */
  overpriced: readonly Offering[] = [];
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly capacityType: CapacityType;
  /** In its cheapest zone. */
  readonly price: number;
  readonly zones: number;
  /** Reserved, spot, on-demand, and then the last resorts in the same order. */
  readonly tier: number;
  /** What its DaemonSet pods leave. It is never changed. */
  readonly available: ResourceVector;

  constructor(
    readonly template: NodeClaimTemplate,
    readonly type: InstanceType,
    /** Cheapest first. */
    readonly offerings: [Offering, ...Offering[]],
    readonly daemons: readonly PodGroup[],
    readonly limits: readonly LaunchLimit[],
    readonly zoneBits: ZoneBits,
    readonly baseline?: BaselineUse,
  ) {
    this.labels = type.labels;
    this.taints = template.taints;
    this.capacityType = offerings[0].capacityType;
    this.price = offerings[0].price;
    this.zones = offerings.reduce((bits, offering) => bits | zoneBits.bitOf(offering), 0);
    const isAvoided =
      this.capacityType !== 'reserved' &&
      (baseline === 'past' || (type.isLastResort && template.minValues.every(({ isSoft }) => isSoft)));
    this.tier = CAPACITY_ORDER.indexOf(this.capacityType) + (isAvoided ? CAPACITY_ORDER.length : 0);
    this.available = ResourceVector.of(type.allocatable);
    if (baseline === 'within' && this.capacityType !== 'reserved')
      this.available.cpu = Math.min(this.available.cpu, type.baselineCpu ?? 0);
    for (const { requests } of daemons) this.available.add(requests, -1);
    // A node that cannot hold its own DaemonSets is of no use, even to a pod that requests nothing.
    if (this.available.cpu < 0 || this.available.memory < 0) this.available.pods = 0;
  }

  isSoldIn(zones: number): boolean {
    return (this.zones & zones) !== 0;
  }

  cheapestIn(zones: number): Offering {
    return (
      this.offerings.find((offering) => (this.zoneBits.bitOf(offering) & zones) !== 0) ?? this.offerings[0]
    );
  }

  /** What its DaemonSet pods add to a topology group. */
  daemonCount(topology: TopologyGroup): number {
    return sum(this.daemons, ({ weights }) => weights.get(topology) ?? 0);
  }
}
