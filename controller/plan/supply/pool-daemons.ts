import { offeringLabels } from '../../../policies/model/catalog/instance-labels.js';
import type { InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import { INSTANCE_LABELS, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { conflictWithPool } from '../../../policies/model/pools.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import type { Cluster } from '../cluster/cluster.js';
import { daemonTolerates } from '../cluster/daemons.js';
import type { PodClass } from '../cluster/pod-class.js';
import { groupBy } from '../collections.js';
import type { LaunchPool } from './launch-pool.js';

interface DaemonTerm {
  onType: Requirements;
  onOffering: Requirements;
}

/** Which DaemonSets would run on each of a pool's nodes. */
export class PoolDaemons {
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
