// Makes markets from the list prices of one region, for where there is no cloud to ask.
import { unique } from '../collections.js';
import type { CapacityType } from '../karpenter.js';
import type { Labels } from '../kubernetes.js';
import { BoundedCache } from '../memo.js';
import type { InstanceSpec, Market, MarketInfo, Offering } from './types.js';

/** What ships with Banister of one cloud. */
export interface PriceList<Spec extends InstanceSpec> {
  provider?: string;
  region: string;
  zones: readonly string[];
  /** When the prices were read, as in `2026-07-20`. */
  date: string;
  /** What they leave out that the cloud also charges for each node. It follows the word "without". */
  without?: string;
  /** What the list assumes, beyond what holds for every cloud. */
  notes: readonly string[];
  /** Nothing for a text that does not name a zone of some region. */
  regionOf: (zone: string) => string | undefined;
  isForeignZone: (zone: string) => boolean;
  offeringLabels?: Partial<Record<CapacityType, Labels>>;
  /** Called once, when a market is first asked for. */
  read(): ListedType<Spec>[];
}

export interface ListedType<Spec extends InstanceSpec> {
  spec: Spec;
  /** Those of the list's own zones that sell it. */
  zones: readonly string[];
  onDemandPrice: number;
  hasSpot: boolean;
  /** Without it, the price is estimated. */
  spotPrice?: number;
}

const SPOT_SHARE = 0.4;

export function estimateSpotPrice(onDemandPrice: number): number {
  return Math.round(onDemandPrice * SPOT_SHARE * 1e6) / 1e6;
}

/**
 * Gives a provider's `offlineMarket`. Each foreign zone among `namedZones` counts as offering every type, at
 * the list's prices. The list's own zones stay, unless only another region's are named.
 */
export function offlineMarketOf<Spec extends InstanceSpec>(
  list: PriceList<Spec>,
): (namedZones?: readonly string[]) => Market<Spec> {
  const markets = new BoundedCache<Market<Spec>>(8);
  let listed: ListedType<Spec>[] | undefined;
  return (namedZones = []) => {
    const foreign = [...new Set(namedZones.filter(list.isForeignZone))].sort();
    const keepsHome = foreign.length === 0 || namedZones.some((zone) => list.regionOf(zone) === list.region);
    return markets.get(`${keepsHome} ${foreign.join()}`, () =>
      buildMarket(list, (listed ??= list.read()), foreign, keepsHome),
    );
  };
}

/** Starts the note on prices that stand in for another region's. */
export const OF_ANOTHER_REGION = 'Prices are those of';

/** AKS gives a node in no zone a number in place of one. */
export function isFaultDomain(zone: string): boolean {
  return /^\d+$/.test(zone);
}

function buildMarket<Spec extends InstanceSpec>(
  list: PriceList<Spec>,
  listed: readonly ListedType<Spec>[],
  foreignZones: string[],
  keepsHome: boolean,
): Market<Spec> {
  const offeringOf = (zone: string, capacityType: CapacityType, price: number): Offering => {
    const labels = list.offeringLabels?.[capacityType];
    return labels ? { zone, capacityType, price, labels } : { zone, capacityType, price };
  };
  const types = listed.map(({ spec, zones, onDemandPrice, hasSpot, spotPrice }) => {
    const offerings: Offering[] = [];
    for (const zone of keepsHome ? [...zones, ...foreignZones] : foreignZones) {
      offerings.push(offeringOf(zone, 'on-demand', onDemandPrice));
      if (hasSpot) offerings.push(offeringOf(zone, 'spot', spotPrice ?? estimateSpotPrice(onDemandPrice)));
    }
    return { spec, offerings };
  });
  const priceBasis = `${list.region} list prices of ${list.date}${list.without ? `, without ${list.without}` : ''}`;
  const isEstimated = listed.some(({ hasSpot, spotPrice }) => hasSpot && spotPrice === undefined);
  const priceNotes = [
    ...(isEstimated ? [`Spot prices are estimates: ${SPOT_SHARE * 100}% of the on-demand price.`] : []),
    ...list.notes,
  ];
  const abroad = foreignZones.filter((zone) => !isFaultDomain(zone));
  if (abroad.length > 0)
    priceNotes.push(`${OF_ANOTHER_REGION} ${list.region}, used for ${abroad.join(', ')}.`);
  return {
    ...(list.provider && { provider: list.provider }),
    region: (keepsHome ? undefined : foreignZones.map(list.regionOf).find(Boolean)) ?? list.region,
    zones: [...(keepsHome ? list.zones : []), ...foreignZones],
    source: 'embedded',
    priceNotes,
    priceBasis,
    types,
  };
}

/** All that output says of a market's or a catalog's prices. */
export function priceStatementsOf(market: MarketInfo): string[] {
  return [...basisStatementOf(market), ...market.priceNotes];
}

export function basisStatementOf({ priceBasis }: MarketInfo): string[] {
  return priceBasis ? [`Nodes are priced by ${priceBasis}.`] : [];
}

/** Two providers may share a price list, and one of them adds what it leaves out. */
export function withoutRepeats(statements: readonly string[]): string[] {
  return unique(statements).filter(
    (each) => !statements.some((other) => other.startsWith(`${each.slice(0, -1)}, `)),
  );
}
