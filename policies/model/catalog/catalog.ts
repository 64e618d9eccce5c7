import type { NodeClaim, NodeClass } from '../karpenter.js';
import type { Labels } from '../kubernetes.js';
import { DEFAULT_LABEL_VALUES, INSTANCE_LABELS, isLabelOf, LABEL, OFFERING_LABELS } from '../labels.js';
import { BoundedCache, memoize } from '../memo.js';
import { allows } from '../requirement.js';
import { labelValue, Requirements } from '../requirements.js';
import { amountOf, parseResources, type Resources } from '../resources.js';
import type { Catalog, InstanceSpec, InstanceType, Market, Offering } from './types.js';

/**
 * Gives a provider's `catalog`. `settingsOf` picks the part of a class that shapes its catalog, so that classes
 * that agree on it share one.
 */
export function cachedCatalogs<Class extends NodeClass, Spec extends InstanceSpec>(
  settingsOf: (nodeClass: Class) => unknown,
  build: (market: Market<Spec>, nodeClass: Class | undefined) => Catalog<Spec>,
): (market: Market<Spec>, nodeClass?: Class) => Catalog<Spec> {
  const catalogsOf = memoize<Market<Spec>, BoundedCache<Catalog<Spec>>>(() => new BoundedCache(32));
  const keyOf = memoize((nodeClass: Class) => JSON.stringify(settingsOf(nodeClass)));
  return (market, nodeClass) =>
    catalogsOf(market).get(nodeClass ? keyOf(nodeClass) : '', () => build(market, nodeClass));
}

export function withTypes<Spec extends InstanceSpec>(
  catalog: Omit<Catalog, 'types' | 'byName'>,
  types: readonly InstanceType<Spec>[],
): Catalog<Spec> {
  return { ...catalog, types, byName: new Map(types.map((type) => [type.name, type])) };
}

/** Cheapest first. An overlay may give a whole family one price, and its largest size is then no better buy. */
export function byPrice(a: Offering, b: Offering): number {
  return a.price - b.price || (a.listPrice ?? a.price) - (b.listPrice ?? b.price);
}

const byLowerCase = memoize(
  ({ types }: Catalog) => new Map(types.map((type) => [type.name.toLowerCase(), type])),
);

/** Some node groups write their nodes' type in lower case. */
export function typeNamed(catalog: Catalog, name: string): InstanceType | undefined {
  return catalog.byName.get(name) ?? byLowerCase(catalog).get(name.toLowerCase());
}

/** What a node of this type has when it is launched for this NodeClaim. */
export function sizeAsLaunched(
  type: InstanceType,
  { spec }: NodeClaim,
): Pick<InstanceType, 'capacity' | 'allocatable'> {
  const absent = type.onRequest?.filter(
    (name) => amountOf(parseResources(spec.resources?.requests), name) <= 0,
  );
  if (!absent?.length) return type;
  const attached = (all: Resources): Resources =>
    Object.fromEntries(Object.entries(all).filter(([name]) => !absent.includes(name)));
  return { capacity: attached(type.capacity), allocatable: attached(type.allocatable) };
}

type LabelKnowledge = Pick<Catalog, 'provider' | 'unknownLabels'>;

/** Whether the catalog says which of its nodes have this label, and with what value. */
export function decides(catalog: LabelKnowledge, key: string): boolean {
  return isLabelOf(catalog, key) && !catalog.unknownLabels.has(key);
}

/** The labels in these requirements that rule out some of the catalog's types, though it cannot say which. */
export function undecidedLabels({ unknownLabels }: Catalog, requirements: Requirements): string[] {
  return [...unknownLabels].filter(
    (key) => INSTANCE_LABELS.has(key) && !DEFAULT_LABEL_VALUES.has(key) && requirements.get(key),
  );
}

/** An instance type, with those of its offerings that some requirements allow. */
export interface TypeOfferings<Type = InstanceType> {
  type: Type;
  offerings: Offering[];
}

/** Every launchable type that meets the requirements on cloud labels. Custom labels are not the catalog's concern. */
export function optionsFor<Type extends Pick<InstanceType, 'labels' | 'offerings'>>(
  catalog: LabelKnowledge & { types: readonly Type[] },
  requirements: Requirements,
): TypeOfferings<Type>[] {
  const known = requirements.on(catalog).filter(({ key }) => decides(catalog, key));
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
  const options: TypeOfferings<Type>[] = [];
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

type Labelled = Pick<InstanceType, 'labels'>;

const columnsOf = memoize<readonly Labelled[], BoundedCache<Column>>(() => new BoundedCache(64));

function columnOf(types: readonly Labelled[], key: string): Column {
  const known = new Map<string | undefined, number>();
  const places = types.map(({ labels }) => {
    const value = labelValue(labels, key);
    if (!known.has(value)) known.set(value, known.size);
    return known.get(value) ?? 0;
  });
  return { values: [...known.keys()], places };
}

/** Judges each value of a label once, since a pod's every term may ask this of every pool. */
function typesMeeting<Type extends Labelled>(types: readonly Type[], requirements: Requirements): Type[] {
  const isOut = new Uint8Array(types.length);
  for (const requirement of requirements) {
    const { values, places } = columnsOf(types).get(requirement.key, (key) => columnOf(types, key));
    const refusals = Uint8Array.from(values.map((value) => (allows(requirement, value) ? 0 : 1)));
    for (let at = 0; at < places.length; at++) if (refusals[places[at] as number]) isOut[at] = 1;
  }
  const kept: Type[] = [];
  for (let at = 0; at < types.length; at++) if (!isOut[at]) kept.push(types[at] as Type);
  return kept;
}

export function offeringLabels({ zone, zoneId, capacityType, reservation, labels }: Offering): Labels {
  return {
    ...labels,
    [LABEL.zone]: zone,
    [LABEL.capacityType]: capacityType,
    ...(zoneId && { [LABEL.zoneId]: zoneId }),
    ...(reservation && {
      [LABEL.reservationId]: reservation.id,
      [LABEL.reservationType]: reservation.type,
      [LABEL.reservationInterruptible]: String(reservation.interruptible ?? false),
    }),
  };
}

/** Names an offering, to remember that it has no capacity. */
export function offeringKey(instanceType: string, offering: Pick<Offering, 'zone' | 'capacityType'>): string {
  return `${instanceType}/${offering.zone}/${offering.capacityType}`;
}
