import type { Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import type { NodeSelectorRequirement } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { Requirements } from '../../../policies/model/requirements.js';
import type { PackingContext } from '../binpacking/choose.js';
import { getOrAdd } from '../collections.js';
import type { Shape } from '../supply/shape.js';

/** What a claim lets the cloud choose from. */
export interface Menu {
  /** The offering that the claim will get if it can, with its shape. */
  readonly shape: Shape;
  readonly offering: Offering;
  /** One for each instance type, cheapest first. */
  readonly options: readonly Shape[];
  readonly requirements: Requirements;
}

export interface Span {
  /** The preferred one first. */
  capacityTypes: CapacityType[];
  zones: number;
}

interface Selection {
  /** One for each instance type. */
  options: readonly Shape[];
  /** With the other ways to buy each. */
  allowed: readonly Shape[];
  span: Span;
}

const menusOf = memoize<PackingContext, Map<string, Menu>>(() => new Map());

/** Nodes with different pods mostly end with the same types, and then share one menu. */
export function menuOf({ options, allowed, span }: Selection, context: PackingContext): Menu {
  const key = [span.capacityTypes, span.zones, keyOf(options), keyOf(allowed)].join(' ');
  return getOrAdd(menusOf(context), key, () => ({
    ...firstChoice(allowed, span, context),
    options: options.toSorted((a, b) => a.price - b.price),
    requirements: requirementsOf(allowed, span, context),
  }));
}

function keyOf(shapes: readonly Shape[]): string {
  return shapes.map(({ index }) => index).join();
}

function firstChoice(
  allowed: readonly Shape[],
  span: Span,
  { zones }: PackingContext,
): Pick<Menu, 'shape' | 'offering'> {
  const [preferred] = span.capacityTypes;
  return allowed
    .filter(({ capacityType }) => capacityType === preferred)
    .map((shape) => ({ shape, offering: zones.cheapest(shape, span.zones) }))
    .reduce((best, next) => (next.offering.price < best.offering.price ? next : best));
}

function requirementsOf(allowed: readonly Shape[], span: Span, { zones }: PackingContext): Requirements {
  const listed = (key: string, values: string[]): NodeSelectorRequirement[] =>
    values.length > 0 ? [{ key, operator: 'In', values }] : [];
  const sold = allowed.reduce((bits, shape) => bits | shape.zones, 0);
  return Requirements.of([
    ...listed(
      LABEL.instanceType,
      allowed.map(({ type }) => type.name),
    ),
    ...listed(LABEL.zone, zones.namesOf(sold & span.zones)),
    ...listed(
      LABEL.capacityType,
      allowed.map(({ capacityType }) => capacityType),
    ),
    ...listed(
      LABEL.reservationId,
      allowed.map(({ offerings }) => offerings[0].reservation?.id).filter((id) => id !== undefined),
    ),
  ]);
}
