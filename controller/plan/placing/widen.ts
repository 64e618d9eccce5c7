// Turns a packed node into a claim's options: the cheapest type that holds its pods, and others to fall back on.
import type { Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import type { NodeSelectorRequirement } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { collect } from '../collections.js';
import type { PackingContext } from '../packing/choose.js';
import { Load } from '../packing/load.js';
import {
  type Bin,
  canHold,
  floorsFor,
  MAX_OPTIONS,
  requiredOptions,
  shapesHolding,
} from '../packing/options.js';
import type { Shape } from '../supply/shape.js';

export interface Widened {
  /** The offering that the claim will get if it can, with its shape. */
  shape: Shape;
  offering: Offering;
  /** One for each instance type, cheapest first. */
  options: Shape[];
  requirements: Requirements;
}

/** Moves a bin's pods to the most preferred shape that holds them, which may be smaller than the one they filled. */
export function settle(bin: Bin, { ledger, floors: extraFloors }: PackingContext): Bin {
  ledger.refund(ledger.chargeFor(bin.options));
  let settled = bin;
  for (const shape of shapesHolding(bin.load)) {
    if (shape === bin.load.shape) break;
    const load = ledger.exceededBy(shape) ? undefined : Load.of(shape, bin.load.contents);
    const floors =
      shape.capacityType === bin.load.shape.capacityType ? bin.floors : floorsFor(shape, extraFloors);
    const options = load && requiredOptions(load, floors, ledger);
    if (!options) continue;
    settled = { load, floors, options };
    break;
  }
  ledger.book(ledger.chargeFor(settled.options));
  return settled;
}

/**
 * Adds options while the limits have room for them, and books the largest. Every node of a plan is booked
 * before any is widened, so an option never takes the room that another node needs.
 */
export function widen(bin: Bin, context: PackingContext, mostTypes = MAX_OPTIONS): Widened {
  const { ledger } = context;
  const { load, options: required } = bin;
  const own = load.shape;
  ledger.refund(ledger.chargeFor(required));
  const holds = canHold(load);
  const isUsable = (shape: Shape): boolean =>
    required.includes(shape) || (holds(shape) && !ledger.exceededBy(shape));
  // A claim allows every mix of its types, zones and capacity types, so each mix must do.
  const isSafe = ({ siblings, overpriced }: Shape, span: Span): boolean =>
    siblings.every((shape) => !isWithin(span, shape) || isUsable(shape)) &&
    !overpriced.some((offering) => isWithin(span, { ...offering, zones: context.zones.bitOf(offering) }));

  const narrowest = { capacityTypes: [own.capacityType], zones: load.zones & own.zones };
  const span =
    widerSpans(load, mostTypes === MAX_OPTIONS).find((each) =>
      required.every((shape) => isSafe(shape, each)),
    ) ?? narrowest;
  const byType = new Map(required.map((shape) => [shape.type, shape]));
  // Fallbacks are no more exotic than the first choice, and a reserved claim has none.
  for (const shape of own.capacityType === 'reserved' ? [] : shapesHolding(load, holds)) {
    if (byType.size >= mostTypes || shape.tier > own.tier) break;
    const isNew = shape.capacityType === own.capacityType && !byType.has(shape.type);
    if (isNew && isWithin(span, shape) && isSafe(shape, span)) byType.set(shape.type, shape);
  }
  const options = [...byType.values()];
  const allowed =
    own.capacityType === 'reserved'
      ? options
      : collect(options, ({ siblings }) =>
          siblings.filter((shape) => isWithin(span, shape) && isUsable(shape)),
        );
  ledger.book(ledger.chargeFor(allowed));
  return {
    ...firstChoice(allowed, span, context),
    options: options.sort((a, b) => a.price - b.price),
    requirements: requirementsOf(allowed, span, context),
  };
}

interface Span {
  capacityTypes: CapacityType[];
  zones: number;
}

function isWithin(span: Span, { capacityType, zones }: Pick<Shape, 'capacityType' | 'zones'>): boolean {
  return (zones & span.zones) !== 0 && span.capacityTypes.includes(capacityType);
}

/** Widest first: every zone that the pods allow, and for spot, on-demand to fall back on. */
function widerSpans({ shape: { capacityType }, zones }: Load, mayFallBack: boolean): Span[] {
  if (capacityType === 'reserved') return [];
  const alone: Span = { capacityTypes: [capacityType], zones };
  return capacityType === 'spot' && mayFallBack
    ? [{ capacityTypes: ['spot', 'on-demand'], zones }, alone]
    : [alone];
}

function firstChoice(
  allowed: readonly Shape[],
  span: Span,
  { zones }: PackingContext,
): Pick<Widened, 'shape' | 'offering'> {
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
