import type { Offering } from '../../../policies/model/catalog/types.js';
import { LABEL } from '../../../policies/model/labels.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import type { Shape } from './shape.js';

const MAX_ZONES = 31;

export function isZoneLabel(key: string): boolean {
  return key === LABEL.zone || key === LABEL.zoneId;
}

/** Gives each zone a bit, so that a set of zones is one number. */
export class Zones {
  private readonly known = new Map<string, { bit: number; id?: string }>();

  /** Zero for a zone that there is no bit left for. */
  bitOf({ zone, zoneId }: Offering): number {
    let entry = this.known.get(zone);
    if (!entry) {
      entry = { bit: this.known.size < MAX_ZONES ? 1 << this.known.size : 0, id: zoneId };
      this.known.set(zone, entry);
    }
    return entry.bit;
  }

  bitsOf(offerings: readonly Offering[]): number {
    let bits = 0;
    for (const offering of offerings) bits |= this.bitOf(offering);
    return bits;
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

  /** The first of a shape's offerings that is in the zones. */
  cheapest({ offerings }: Pick<Shape, 'offerings'>, zones: number): Offering {
    return offerings.find((offering) => (this.bitOf(offering) & zones) !== 0) ?? offerings[0];
  }

  /** Those of the offerings that are in the zones. */
  within(offerings: readonly Offering[], zones: number): Offering[] {
    return offerings.filter((offering) => (this.bitOf(offering) & zones) !== 0);
  }
}
