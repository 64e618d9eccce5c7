// Narrows a NodeClaim's choices to what one fleet may ask for.
import { offeringLabels } from '../../../../policies/model/catalog/catalog.js';
import type { Catalog, InstanceType } from '../../../../policies/model/catalog/types.js';
import type { CapacityType, NodeClaim } from '../../../../policies/model/karpenter.js';
import { isCloudLabel } from '../../../../policies/model/labels.js';
import { own } from '../../../../policies/model/objects.js';
import { Requirements } from '../../../../policies/model/requirements.js';
import type { LaunchChoice } from '../../choices.js';

const MAX_TYPES = 60;

/** A label, and how many of its values a NodeClaim wants to choose from. */
export type MinValuesTerm = [key: string, values: number];

export function minValuesTermsOf(nodeClaim: NodeClaim, catalog: Catalog): MinValuesTerm[] {
  return [...Requirements.of(nodeClaim.spec.requirements)].flatMap(({ key, minValues }): MinValuesTerm[] =>
    minValues && isCloudLabel(key) && !catalog.unknownLabels.has(key) ? [[key, minValues]] : [],
  );
}

function valueOf({ type, offering }: LaunchChoice, key: string): string | undefined {
  return own(type.labels, key) ?? own(offeringLabels(offering), key);
}

export function unmetMinValues(
  choices: LaunchChoice[],
  minValuesTerms: MinValuesTerm[],
): MinValuesTerm | undefined {
  return minValuesTerms.find(
    ([key, wanted]) => new Set(choices.flatMap((choice) => valueOf(choice, key) ?? [])).size < wanted,
  );
}

/** What to ask one fleet for. A fleet buys one capacity type. */
export function shortlist(
  choices: LaunchChoice[],
  capacityType: CapacityType,
  minValuesTerms: MinValuesTerm[],
): LaunchChoice[] {
  const ofType = (list: LaunchChoice[], wanted: CapacityType): LaunchChoice[] =>
    list.filter(({ offering }) => offering.capacityType === wanted);
  if (capacityType === 'reserved' || minValuesTerms.length > 0) {
    return cutToLimit(ofType(choices, capacityType), minValuesTerms);
  }
  const ordinary = choices.filter(({ type }) => !type.isLastResort);
  const preferred = ordinary.length > 0 ? ordinary : choices;
  // The spot strategy favours deep pools, and could pick one that costs more than on-demand.
  const ceiling = capacityType === 'spot' ? ofType(preferred, 'on-demand')[0]?.offering.price : undefined;
  const affordable = preferred.filter(({ offering }) => offering.price <= (ceiling ?? Infinity));
  return cutToLimit(ofType(affordable, capacityType), minValuesTerms);
}

/** Keeps the cheapest types, after those that `minValues` needs. */
function cutToLimit(choices: LaunchChoice[], minValuesTerms: MinValuesTerm[]): LaunchChoice[] {
  const kept = new Set<InstanceType>();
  for (const [key, wanted] of minValuesTerms) {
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
