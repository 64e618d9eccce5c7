import { offeringKey, optionsFor } from '../../../../policies/model/catalog/catalog.js';
import { offeringLabels } from '../../../../policies/model/catalog/instance-labels.js';
import type { Catalog, InstanceType, Offering } from '../../../../policies/model/catalog/types.js';
import type { CapacityType, NodeClaim } from '../../../../policies/model/karpenter.js';
import { isCloudLabel } from '../../../../policies/model/labels.js';
import { own } from '../../../../policies/model/objects.js';
import { Requirements } from '../../../../policies/model/requirements.js';
import { fitsIn, parseResources } from '../../../../policies/model/resources.js';

const MAX_TYPES = 60;

/** One thing that a fleet may buy. */
export interface Choice {
  type: InstanceType;
  offering: Offering;
}

/** A label, and how many of its values a claim wants to choose from. */
export type Minimum = [key: string, values: number];

export function keyOfChoice({ type, offering }: Choice): string {
  return offeringKey(type.name, offering);
}

export function minimumsOf(claim: NodeClaim, catalog: Catalog): Minimum[] {
  return [...Requirements.of(claim.spec.requirements)].flatMap(({ key, minValues }): Minimum[] =>
    minValues && isCloudLabel(key) && !catalog.unknownLabels.has(key) ? [[key, minValues]] : [],
  );
}

/** All that suits a claim and is not known to be sold out, cheapest first. */
export function choicesFor(claim: NodeClaim, catalog: Catalog, unavailable: ReadonlySet<string>): Choice[] {
  const requests = parseResources(claim.spec.resources?.requests);
  return optionsFor(catalog, Requirements.of(claim.spec.requirements))
    .filter(({ type }) => fitsIn(requests, type.allocatable))
    .flatMap(({ type, offerings }) => offerings.map((offering) => ({ type, offering })))
    .filter((choice) => choice.offering.reservation?.available !== 0 && !unavailable.has(keyOfChoice(choice)))
    .sort((a, b) => a.offering.price - b.offering.price);
}

function valueOf({ type, offering }: Choice, key: string): string | undefined {
  return own(type.labels, key) ?? own(offeringLabels(offering), key);
}

export function unmetMinimum(choices: Choice[], minimums: Minimum[]): Minimum | undefined {
  return minimums.find(
    ([key, wanted]) => new Set(choices.flatMap((choice) => valueOf(choice, key) ?? [])).size < wanted,
  );
}

/** What to ask one fleet for. A fleet buys one capacity type. */
export function shortlist(choices: Choice[], capacityType: CapacityType, minimums: Minimum[]): Choice[] {
  const ofType = (list: Choice[], wanted: CapacityType): Choice[] =>
    list.filter(({ offering }) => offering.capacityType === wanted);
  if (capacityType === 'reserved' || minimums.length > 0) {
    return cutToLimit(ofType(choices, capacityType), minimums);
  }
  const ordinary = choices.filter(({ type }) => !type.isLastResort);
  const preferred = ordinary.length > 0 ? ordinary : choices;
  // The spot strategy favours deep pools, and could pick one that costs more than on-demand.
  const ceiling = capacityType === 'spot' ? ofType(preferred, 'on-demand')[0]?.offering.price : undefined;
  const affordable = preferred.filter(({ offering }) => offering.price <= (ceiling ?? Infinity));
  return cutToLimit(ofType(affordable, capacityType), minimums);
}

/** Keeps the cheapest types, after those that `minValues` needs. */
function cutToLimit(choices: Choice[], minimums: Minimum[]): Choice[] {
  const kept = new Set<InstanceType>();
  for (const [key, wanted] of minimums) {
    const seen = new Set<string>();
    for (const choice of choices) {
      const value = valueOf(choice, key);
      if (value === undefined || seen.has(value) || seen.size >= wanted) continue;
      seen.add(value);
      kept.add(choice.type);
    }
  }
  for (const { type } of choices) if (kept.size < MAX_TYPES) kept.add(type);
  return choices.filter(({ type }) => kept.has(type));
}
