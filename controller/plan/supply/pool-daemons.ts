import type { InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import { DaemonsOfPool } from '../../../policies/model/pool-daemons.js';
import { groupBy } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import type { NodeClaimTemplate } from './node-claim-template.js';

/** Which DaemonSets would run on each of a pool's nodes. */
export class PoolDaemons extends DaemonsOfPool<PodGroup> {
  constructor(pool: NodeClaimTemplate, { daemons }: Cluster) {
    super(
      pool,
      daemons.map(({ podClass }) => podClass),
    );
  }

  /** Offerings of one kind differ only in zone and price. */
  byKind(type: InstanceType, offerings: Offering[]): Iterable<Offering[]> {
    const [first] = offerings;
    if (!first) return [];
    const kind = this.kindOf(type, first);
    if (offerings.every((offering) => this.kindOf(type, offering) === kind)) return [offerings];
    return groupBy(offerings, (offering) => this.kindOf(type, offering)).values();
  }

  private kindOf(type: InstanceType, offering: Offering): string {
    const bought = offering.reservation?.id ?? offering.capacityType;
    return this.variesByOffering ? [bought, ...this.on(type, offering).map(({ id }) => id)].join() : bought;
  }
}
