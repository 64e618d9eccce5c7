import type { NodeClass } from '../karpenter.js';
import { INSTANCE_LABELS, LABEL, OFFERING_LABELS } from '../labels.js';
import { BoundedCache, memoize } from '../memo.js';
import { amiFamilyOf } from '../pools.js';
import { allows } from '../requirement.js';
import { labelValue, Requirements } from '../requirements.js';
import { nodeSize } from './allocatable.js';
import { instanceLabels, offeringLabels } from './instance-labels.js';
import type { Catalog, InstanceType, Market, Offering } from './types.js';

const UNKNOWN_LABELS: Record<Market['source'], ReadonlySet<string>> = {
  embedded: new Set([LABEL.clockSpeed, LABEL.encryptionInTransit, LABEL.tenancy, LABEL.zoneId]),
  live: new Set([LABEL.tenancy]),
};

const catalogsOf = memoize<Market, BoundedCache<Catalog>>(() => new BoundedCache(32));

/** The part of a class that shapes its catalog. Classes that agree on it share one. */
const shapeOf = memoize((nodeClass: NodeClass): string => {
  const { spec, status } = nodeClass;
  const zones = [...new Set(status?.subnets?.map(({ zone }) => zone))].sort();
  const images = status?.amis?.map(({ requirements }) => requirements);
  const disks = [spec.blockDeviceMappings, spec.instanceStorePolicy];
  return JSON.stringify([amiFamilyOf(nodeClass), spec.kubelet, disks, zones, images]);
});

/**
 * What a class can launch in a market: in the zones of its subnets, and of the types that its AMIs suit,
 * where its status says. With no class, an AL2023 class with default settings is assumed.
 */
export function catalogFor(market: Market, nodeClass?: NodeClass): Catalog {
  return catalogsOf(market).get(nodeClass ? shapeOf(nodeClass) : '', () => buildCatalog(market, nodeClass));
}

function buildCatalog(market: Market, nodeClass: NodeClass | undefined): Catalog {
  const subnetZones = new Set(nodeClass?.status?.subnets?.map(({ zone }) => zone));
  const images = nodeClass?.status?.amis?.map(({ requirements }) => Requirements.of(requirements)) ?? [];
  const amiFamily = amiFamilyOf(nodeClass);
  const types: InstanceType[] = [];
  for (const { spec, offerings: sold } of market.types) {
    const labels = instanceLabels(spec, market.region, amiFamily);
    const offerings = subnetZones.size > 0 ? sold.filter(({ zone }) => subnetZones.has(zone)) : sold;
    const hasImage = images.length === 0 || images.some((image) => !image.unmetBy(labels));
    if (hasImage && offerings.length > 0) {
      const { capacity, allocatable } = nodeSize(spec, nodeClass);
      types.push({ name: spec.name, spec, labels, offerings, capacity, allocatable });
    }
  }
  const zones = market.zones.filter((zone) => subnetZones.size === 0 || subnetZones.has(zone));
  return withTypes({ ...market, zones, unknownLabels: UNKNOWN_LABELS[market.source] }, types);
}

export function withTypes(
  catalog: Omit<Catalog, 'types' | 'byName'>,
  types: readonly InstanceType[],
): Catalog {
  return { ...catalog, types, byName: new Map(types.map((type) => [type.name, type])) };
}

/** An instance type, with those of its offerings that some requirements allow. */
export interface Option {
  type: InstanceType;
  offerings: Offering[];
}

/** Every launchable type that meets the requirements on cloud labels. Custom labels are not the catalog's concern. */
export function optionsFor(catalog: Catalog, requirements: Requirements): Option[] {
  const known = requirements.filter(({ key }) => !catalog.unknownLabels.has(key));
  const onType = known.filter(({ key }) => INSTANCE_LABELS.has(key));
  const onOffering = known.filter(({ key }) => OFFERING_LABELS.has(key));
  // By zone, and then by the way of buying: joining the two into one key costs more than all the rest.
  const verdicts = new Map<string, Map<string, boolean>>();
  const isAllowed = (offering: Offering): boolean => {
    if (onOffering.size === 0) return true;
    const bought = offering.reservation?.id ?? offering.capacityType;
    let inZone = verdicts.get(offering.zone);
    if (!inZone) verdicts.set(offering.zone, (inZone = new Map<string, boolean>()));
    let verdict = inZone.get(bought);
    if (verdict === undefined) inZone.set(bought, (verdict = !onOffering.unmetBy(offeringLabels(offering))));
    return verdict;
  };
  const options: Option[] = [];
  for (const type of typesMeeting(catalog.types, onType)) {
    const offerings = type.offerings.filter(isAllowed);
    if (offerings.length > 0) options.push({ type, offerings });
  }
  return options;
}

/** One label of every type: its different values, and for each type the place of its own among them. */
interface Column {
  values: (string | undefined)[];
  places: number[];
}

const columnsOf = memoize<readonly InstanceType[], BoundedCache<Column>>(() => new BoundedCache(64));

function columnOf(types: readonly InstanceType[], key: string): Column {
  const known = new Map<string | undefined, number>();
  const places = types.map(({ labels }) => {
    const value = labelValue(labels, key);
    if (!known.has(value)) known.set(value, known.size);
    return known.get(value) ?? 0;
  });
  return { values: [...known.keys()], places };
}

/** Judges each value of a label once, since a pod's every term may ask this of every pool. */
function typesMeeting(types: readonly InstanceType[], requirements: Requirements): InstanceType[] {
  const isOut = new Uint8Array(types.length);
  for (const requirement of requirements) {
    const { values, places } = columnsOf(types).get(requirement.key, (key) => columnOf(types, key));
    const refusals = Uint8Array.from(values.map((value) => (allows(requirement, value) ? 0 : 1)));
    for (let at = 0; at < places.length; at++) if (refusals[places[at] as number]) isOut[at] = 1;
  }
  const kept: InstanceType[] = [];
  for (let at = 0; at < types.length; at++) if (!isOut[at]) kept.push(types[at] as InstanceType);
  return kept;
}

/** Names an offering, to remember that it has no capacity. */
export function offeringKey(instanceType: string, offering: Pick<Offering, 'zone' | 'capacityType'>): string {
  return `${instanceType}/${offering.zone}/${offering.capacityType}`;
}
