import { isRecord, valueAt } from '../../../../policies/model/objects.js';
import { allPages, type Api } from '../api.js';

export type PriceTable = ReadonlyMap<string, number>;

export function spotKey(instanceType: string, zone: string): string {
  return `${instanceType}/${zone}`;
}

/** The newest price of each type in each zone, by `spotKey`. */
export async function fetchSpotPrices({ ec2 }: Api, now: number): Promise<PriceTable> {
  // A start time of now asks for the prices in force, and not for 90 days of them.
  const query = { ProductDescriptions: ['Linux/UNIX', 'Linux/UNIX (Amazon VPC)'], StartTime: new Date(now) };
  const history = await allPages(
    (NextToken) => ec2.describeSpotPriceHistory({ ...query, NextToken }),
    (page) => page.SpotPriceHistory,
  );
  history.sort((a, b) => (a.Timestamp?.getTime() ?? 0) - (b.Timestamp?.getTime() ?? 0));
  return usablePrices(
    history.map(({ InstanceType = '', AvailabilityZone = '', SpotPrice }) => [
      spotKey(InstanceType, AvailabilityZone),
      Number(SpotPrice),
    ]),
  );
}

const LINUX_ON_DEMAND = {
  operatingSystem: 'Linux',
  preInstalledSw: 'NA',
  capacitystatus: 'Used',
  marketoption: 'OnDemand',
};

/** By type. Some bare metal is listed only with dedicated tenancy, which costs the same there. */
export async function fetchOnDemandPrices(api: Api): Promise<PriceTable> {
  if (api.region.startsWith('us-gov-')) throw new Error('GovCloud has no Pricing API');
  const [metal, shared] = await Promise.all([
    fetchProducts(api, { tenancy: 'Dedicated', productFamily: 'Compute Instance (bare metal)' }),
    fetchProducts(api, { tenancy: 'Shared' }),
  ]);
  return usablePrices([...metal, ...shared]);
}

function fetchProducts({ pricing, region }: Api, terms: Record<string, string>): Promise<[string, number][]> {
  const Filters = Object.entries({ regionCode: region, ...LINUX_ON_DEMAND, ...terms }).map(
    ([Field, Value]) => ({ Type: 'TERM_MATCH' as const, Field, Value }),
  );
  return allPages(
    (NextToken) => pricing.getProducts({ ServiceCode: 'AmazonEC2', Filters, MaxResults: 100, NextToken }),
    (page) =>
      (page.PriceList as unknown[] | undefined)?.flatMap((text) => pricesIn(JSON.parse(String(text)))),
  );
}

function pricesIn(product: unknown): [string, number][] {
  const membersAt = (root: unknown, path: string): unknown[] => {
    const value = valueAt(root, path);
    return isRecord(value) ? Object.values(value) : [];
  };
  const name = valueAt(product, 'product.attributes.instanceType');
  if (typeof name !== 'string') return [];
  // There is one currency: yuan in China, as for spot prices there, and dollars elsewhere.
  return membersAt(product, 'terms.OnDemand')
    .flatMap((term) => membersAt(term, 'priceDimensions'))
    .flatMap((dimension) => membersAt(dimension, 'pricePerUnit'))
    .map((price) => [name, Number(price)]);
}

/** A later entry wins. A reply with no price is a failure, so that it does not replace the last good one. */
function usablePrices(entries: [string, number][]): PriceTable {
  const prices = new Map(entries.filter(([, price]) => price > 0 && Number.isFinite(price)));
  if (prices.size === 0) throw new Error('AWS listed no prices');
  return prices;
}
