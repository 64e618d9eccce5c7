import type { InstanceSpec, Market, Offering } from '../../model/catalog/types.js';
import { BoundedCache } from '../../model/memo.js';
import { EMBEDDED_ROWS } from './rows.generated.js';

/** What EC2 says about an instance type. */
export interface Ec2Spec extends InstanceSpec {
  cpuManufacturer: string;
  /** Empty on bare metal. */
  hypervisor: string;
  /** Of the default network card. */
  maxENIs: number;
  ipv4PerENI: number;
  networkMbps?: number;
  /** Only where the type is EBS-optimized by default. */
  ebsMbps?: number;
  localNvmeGB?: number;
  gpus?: { manufacturer: string; name: string; count: number; memoryMiB: number };
  neuron?: { name: string; count: number; coresEach: number };
  // Only a live market knows the rest.
  efaInterfaces?: number;
  clockMHz?: number;
  encryptionInTransit?: boolean;
}

export type Ec2Market = Market<Ec2Spec>;

/** A spec, the letters of its zones, its on-demand price, and whether it is also sold as spot. */
type Row = [spec: Ec2Spec, zoneLetters: string, price: number, hasSpot: boolean];

export const EMBEDDED_REGION = 'us-east-1';
const EMBEDDED_ZONES = [...'abcdef'].map((letter) => EMBEDDED_REGION + letter);
const ZONE_NAME = /^([a-z]{2,4}(?:-[a-z]+){1,2}-\d+)(?:[a-z]|-[a-z0-9-]+)$/;

let rows: Row[] | undefined;
const markets = new BoundedCache<Ec2Market>(8);

/** Whether this names a zone that the embedded data cannot speak of: another region's, or a Local Zone. */
export function isForeignZone(zone: string): boolean {
  return ZONE_NAME.test(zone) && zone.slice(0, -1) !== EMBEDDED_REGION;
}

/**
 * The market that ships with Banister. Each foreign zone among `namedZones` counts as offering every type,
 * at the embedded prices. The embedded zones stay, unless only foreign ones are named.
 */
export function embeddedMarket(namedZones: readonly string[] = []): Ec2Market {
  const foreign = [...new Set(namedZones.filter(isForeignZone))].sort();
  const keepsHome = foreign.length === 0 || namedZones.some((zone) => zone.startsWith(EMBEDDED_REGION));
  return markets.get(`${keepsHome} ${foreign.join()}`, () => buildMarket(foreign, keepsHome));
}

function buildMarket(foreignZones: string[], keepsHome: boolean): Ec2Market {
  rows ??= JSON.parse(EMBEDDED_ROWS) as Row[];
  const types = rows.map(([spec, letters, price, hasSpot]) => {
    const homeZones = keepsHome ? EMBEDDED_ZONES.filter((zone) => letters.includes(zone.slice(-1))) : [];
    const offerings: Offering[] = [];
    for (const zone of [...homeZones, ...foreignZones]) {
      offerings.push({ zone, capacityType: 'on-demand', price });
      if (hasSpot) offerings.push({ zone, capacityType: 'spot', price: estimateSpotPrice(price) });
    }
    return { spec, offerings };
  });
  const priceNotes = [`Spot prices are estimates: ${SPOT_SHARE * 100}% of the on-demand price.`];
  if (foreignZones.length > 0) {
    priceNotes.push(`Prices are those of ${EMBEDDED_REGION}, used for ${foreignZones.join(', ')}.`);
  }
  return {
    region: (keepsHome ? undefined : ZONE_NAME.exec(foreignZones[0] ?? '')?.[1]) ?? EMBEDDED_REGION,
    zones: [...(keepsHome ? EMBEDDED_ZONES : []), ...foreignZones],
    source: 'embedded',
    priceNotes,
    types,
  };
}

const SPOT_SHARE = 0.4;

export function estimateSpotPrice(onDemandPrice: number): number {
  return Math.round(onDemandPrice * SPOT_SHARE * 1e6) / 1e6;
}
