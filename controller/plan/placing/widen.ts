// Turns a packed node into a claim's options: the cheapest type that holds its pods, and others to fall back on.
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
import { type Menu, menuOf, type Span } from './menu.js';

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
export function widen(bin: Bin, context: PackingContext, mostTypes = MAX_OPTIONS): Menu {
  const { ledger } = context;
  const { load, options: required } = bin;
  const own = load.shape;
  ledger.refund(ledger.chargeFor(required));
  const holds = canHold(load);
  const isUsable = (shape: Shape): boolean =>
    required.includes(shape) || (holds(shape) && !ledger.exceededBy(shape));
  // A claim allows every mix of its types, zones and capacity types, so each mix must do.
  const isSafe = ({ siblings, overpriced }: Shape, span: Span): boolean => {
    for (const shape of siblings) if (isWithin(span, shape) && !isUsable(shape)) return false;
    for (const offering of overpriced) {
      if (isWithin(span, { ...offering, zones: context.zones.bitOf(offering) })) return false;
    }
    return true;
  };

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
  const allowed: Shape[] = [];
  for (const option of options) {
    for (const shape of own.capacityType === 'reserved' ? [option] : option.siblings) {
      if (shape === option || (isWithin(span, shape) && isUsable(shape))) allowed.push(shape);
    }
  }
  ledger.book(ledger.chargeFor(allowed));
  return menuOf({ options, allowed, span }, context);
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
