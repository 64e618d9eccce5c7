import { type Option, optionsFor } from '../../../policies/model/catalog/catalog.js';
import type { Catalog, InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import { memoize } from '../../../policies/model/memo.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import { getOrAdd } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { Room } from '../state/room.js';
import { type Limit, reservationAllowance } from './allowance.js';
import type { NodeClaimTemplate } from './node-claim-template.js';
import { PoolDaemons } from './pool-daemons.js';
import type { Shape } from './shape.js';
import type { Zones } from './zones.js';

const CAPACITY_ORDER: readonly CapacityType[] = ['reserved', 'spot', 'on-demand'];

const optionsIn = memoize((catalog: Catalog) =>
  memoize((requirements: Requirements): Option[] => optionsFor(catalog, requirements)),
);

/** Makes the shapes of one pool. */
export class ShapeMaker {
  private readonly daemons: PoolDaemons;

  constructor(
    private readonly pool: NodeClaimTemplate,
    private readonly cluster: Cluster,
    private readonly zones: Zones,
    /** By ID. Pools share them. */
    private readonly reservations: Map<string, Limit>,
  ) {
    this.daemons = new PoolDaemons(pool, cluster);
  }

  all(): Shape[] {
    const { catalog, requirements } = this.pool;
    const shapes: Shape[] = [];
    for (const option of optionsIn(catalog)(requirements))
      for (const shape of this.of(option)) shapes.push(shape);
    return shapes;
  }

  private of({ type, offerings }: Option): Shape[] {
    const { pool, zones } = this;
    const onSale: Offering[] = [];
    const overpriced: Offering[] = [];
    for (const offering of offerings) {
      if (offering.price > pool.maxNodePrice) overpriced.push(offering);
      else if (zones.bitOf(offering) !== 0 && !pool.isSoldOut(type, offering)) onSale.push(offering);
    }
    const siblings: Shape[] = [];
    for (const alike of this.daemons.byKind(type, cheapestFirst(onSale)))
      siblings.push(this.shapeOf(type, alike as [Offering], siblings, overpriced));
    return siblings;
  }

  private shapeOf(
    type: InstanceType,
    offerings: Shape['offerings'],
    siblings: Shape[],
    overpriced: Offering[],
  ): Shape {
    const { pool } = this;
    const [cheapest] = offerings;
    const { capacityType, price, reservation } = cheapest;
    const daemons = this.daemons.on(type, cheapest);
    return {
      index: 0,
      pool,
      type,
      capacityType,
      offerings,
      zones: this.zones.bitsOf(offerings),
      price,
      tier: tierOf(pool, type, capacityType),
      daemons,
      room: roomLeftBy(daemons, type),
      allowances: reservation ? [...pool.allowances, this.allowanceOf(reservation)] : pool.allowances,
      siblings,
      overpriced,
    };
  }

  private allowanceOf(reservation: NonNullable<Offering['reservation']>): Limit {
    return getOrAdd(this.reservations, reservation.id, () =>
      reservationAllowance(reservation, this.cluster.nodes),
    );
  }
}

function roomLeftBy(daemons: readonly PodGroup[], { allocatable }: InstanceType): Room {
  const room = Room.of(allocatable);
  for (const { size } of daemons) room.take(size, 1);
  // A node that cannot hold its own DaemonSets is of no use, even to a pod that requests nothing.
  if (room.cpu < 0 || room.memory < 0) room.pods = 0;
  return room;
}

/** Most lists are in order already, and a sort costs far more than the look. */
function cheapestFirst(offerings: Offering[]): Offering[] {
  const isInOrder = offerings.every(({ price }, place) => price <= (offerings[place + 1]?.price ?? Infinity));
  return isInOrder ? offerings : offerings.sort((a, b) => a.price - b.price);
}

function tierOf({ floors }: NodeClaimTemplate, type: InstanceType, capacityType: CapacityType): number {
  const isExotic = type.isLastResort && floors.every(({ isSoft }) => isSoft);
  return (
    CAPACITY_ORDER.indexOf(capacityType) +
    (isExotic && capacityType !== 'reserved' ? CAPACITY_ORDER.length : 0)
  );
}
