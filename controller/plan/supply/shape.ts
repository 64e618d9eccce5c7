import { type Option, optionsFor } from '../../../policies/model/catalog/catalog.js';
import { hasAccelerator, offeringLabels } from '../../../policies/model/catalog/instance-labels.js';
import type { Catalog, InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import type { Labels } from '../../../policies/model/kubernetes.js';
import { INSTANCE_LABELS, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { own } from '../../../policies/model/objects.js';
import { conflictWithPool } from '../../../policies/model/pools.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import type { Cluster } from '../cluster/cluster.js';
import { daemonTolerates } from '../cluster/daemons.js';
import type { PodClass } from '../cluster/pod-class.js';
import { Room } from '../cluster/room.js';
import { collect, getOrAdd, groupBy } from '../collections.js';
import { type Allowance, reservationAllowance } from './allowance.js';
import type { LaunchPool } from './launch-pool.js';
import { isZoneLabel, type Zones } from './zones.js';

/** One kind of node: an instance type of a pool, bought in one way, in any of some zones. */
export interface Shape {
  /** Its place in the order of preference: by pool weight, then tier, then price. */
  index: number;
  readonly pool: LaunchPool;
  readonly type: InstanceType;
  readonly capacityType: CapacityType;
  /** Cheapest first. */
  readonly offerings: readonly [Offering, ...Offering[]];
  /** One bit for each zone. */
  readonly zones: number;
  readonly price: number;
  /** Reserved, spot, on-demand, and then metal and accelerators in the same order. */
  readonly tier: number;
  readonly daemons: readonly PodClass[];
  /** What its daemons leave. Never changed. */
  readonly room: Room;
  readonly allowances: readonly Allowance[];
  /** All the pool's shapes of this instance type, itself included. */
  readonly siblings: readonly Shape[];
  /** The type's offerings that the pool allows and policy's price cap does not. */
  readonly overpriced: readonly Offering[];
}

const CAPACITY_ORDER: readonly CapacityType[] = ['reserved', 'spot', 'on-demand'];

const optionsIn = memoize((catalog: Catalog) =>
  memoize((requirements: Requirements): Option[] => optionsFor(catalog, requirements)),
);

export function shapesOf(
  pool: LaunchPool,
  cluster: Cluster,
  zones: Zones,
  reservations: Map<string, Allowance>,
): Shape[] {
  const daemons = new PoolDaemons(pool, cluster);
  const shapeOf = (
    type: InstanceType,
    offerings: Shape['offerings'],
    siblings: Shape[],
    overpriced: Offering[],
  ): Shape => {
    const [cheapest] = offerings;
    const { capacityType, price, reservation } = cheapest;
    const present = daemons.on(type, cheapest);
    const room = Room.of(type.allocatable);
    for (const { size } of present) room.take(size, 1);
    // A node that cannot hold its own DaemonSets is of no use, even to a pod that requests nothing.
    if (room.cpu < 0 || room.memory < 0) room.pods = 0;
    const reserved =
      reservation &&
      getOrAdd(reservations, reservation.id, () => reservationAllowance(reservation, cluster.hosts));
    return {
      index: 0,
      pool,
      type,
      capacityType,
      offerings,
      zones: offerings.reduce((bits, offering) => bits | zones.bitOf(offering), 0),
      price,
      tier: tierOf(pool, type, capacityType),
      daemons: present,
      room,
      allowances: reserved ? [...pool.allowances, reserved] : pool.allowances,
      siblings,
      overpriced,
    };
  };
  return collect(optionsIn(pool.catalog)(pool.requirements), ({ type, offerings }) => {
    const onSale: Offering[] = [];
    const overpriced: Offering[] = [];
    for (const offering of offerings) {
      if (offering.price > pool.maxNodePrice) overpriced.push(offering);
      else if (zones.bitOf(offering) !== 0 && !pool.isSoldOut(type, offering)) onSale.push(offering);
    }
    const siblings: Shape[] = [];
    for (const alike of daemons.byKind(type, cheapestFirst(onSale)))
      siblings.push(shapeOf(type, alike as [Offering], siblings, overpriced));
    return siblings;
  });
}

/** Most lists are in order already, and a sort costs far more than the look. */
function cheapestFirst(offerings: Offering[]): Offering[] {
  const isInOrder = offerings.every(({ price }, place) => price <= (offerings[place + 1]?.price ?? Infinity));
  return isInOrder ? offerings : offerings.sort((a, b) => a.price - b.price);
}

function tierOf({ floors }: LaunchPool, { spec }: InstanceType, capacityType: CapacityType): number {
  const isExotic = (spec.bareMetal || hasAccelerator(spec)) && floors.every(({ isSoft }) => isSoft);
  return (
    CAPACITY_ORDER.indexOf(capacityType) +
    (isExotic && capacityType !== 'reserved' ? CAPACITY_ORDER.length : 0)
  );
}

/** The labels that a new node of this shape gets. */
export function labelsOf({ pool, type }: Shape, offering: Offering): Labels {
  return { ...pool.labels, ...type.labels, ...offeringLabels(offering) };
}

/** What a shape adds toward a floor. As in Karpenter, a pod's own choice of zone or capacity type takes none away. */
export function valuesOf({ type, offerings, siblings }: Shape, key: string): string[] {
  const ofType = own(type.labels, key);
  if (!OFFERING_LABELS.has(key)) return ofType === undefined ? [] : [ofType];
  const sold = isZoneLabel(key) ? offerings : siblings.flatMap((sibling) => sibling.offerings);
  return sold.flatMap((offering) => own(offeringLabels(offering), key) ?? []);
}

interface DaemonTerm {
  onType: Requirements;
  onOffering: Requirements;
}

/** Which DaemonSets would run on each of a pool's nodes. */
class PoolDaemons {
  private readonly candidates: { podClass: PodClass; terms: DaemonTerm[] }[];
  private readonly variesByOffering: boolean;
  /** Set if all the pool's nodes get the same ones. */
  private readonly everywhere?: PodClass[];

  constructor({ requirements, taints, catalog }: LaunchPool, { daemons }: Cluster) {
    const termOf = (wanted: Requirements): DaemonTerm => {
      const known = wanted.filter(({ key }) => !catalog.unknownLabels.has(key));
      return {
        onType: known.filter(({ key }) => INSTANCE_LABELS.has(key)),
        onOffering: known.filter(({ key }) => OFFERING_LABELS.has(key)),
      };
    };
    this.candidates = daemons
      .filter((daemon) => daemonTolerates(daemon, taints))
      .map(({ podClass, alternatives }) => ({
        podClass,
        terms: alternatives.filter((wanted) => !conflictWithPool(requirements, wanted)).map(termOf),
      }));
    this.variesByOffering = this.candidates.some(({ terms }) =>
      terms.some(({ onOffering }) => onOffering.size > 0),
    );
    const variesByType = this.candidates.some(({ terms }) => terms.some(({ onType }) => onType.size > 0));
    if (!variesByType && !this.variesByOffering) {
      this.everywhere = this.candidates
        .filter(({ terms }) => terms.length > 0)
        .map(({ podClass }) => podClass);
    }
  }

  on(type: InstanceType, offering: Offering): PodClass[] {
    return this.everywhere ?? this.select(type, offering);
  }

  /** Offerings of one kind differ only in zone and price. */
  byKind(type: InstanceType, offerings: Offering[]): Iterable<Offering[]> {
    const [first] = offerings;
    if (!first) return [];
    const kind = this.kindOf(type, first);
    if (offerings.every((offering) => this.kindOf(type, offering) === kind)) return [offerings];
    return groupBy(offerings, (offering) => this.kindOf(type, offering)).values();
  }

  private select(type: InstanceType, offering: Offering): PodClass[] {
    const holds = ({ onType, onOffering }: DaemonTerm): boolean =>
      (onType.size === 0 || !onType.unmetBy(type.labels)) &&
      (onOffering.size === 0 || !onOffering.unmetBy(offeringLabels(offering)));
    return this.candidates.filter(({ terms }) => terms.some(holds)).map(({ podClass }) => podClass);
  }

  private kindOf(type: InstanceType, offering: Offering): string {
    const bought = offering.reservation?.id ?? offering.capacityType;
    return this.variesByOffering ? [bought, ...this.on(type, offering).map(({ id }) => id)].join() : bought;
  }
}
