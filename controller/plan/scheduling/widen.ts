// Turns a packed node into a claim's options: the cheapest type that holds its pods, and others to fall back on.
import type { PackingContext } from '../binpacking/choose.js';
import { Load } from '../binpacking/load.js';
import { type Bin, floorsFor, Holders, MAX_OPTIONS, requiredOptions } from '../binpacking/options.js';
import type { Shape } from '../supply/shape.js';
import { type Menu, menuOf, type Span } from './menu.js';

/** Moves a bin's pods to the most preferred shape that holds them, which may be smaller than the one they filled. */
export function settle(bin: Bin, { ledger, floors: extraFloors }: PackingContext): Bin {
  ledger.refund(ledger.chargeFor(bin.options));
  let settled = bin;
  const holders = new Holders(bin.load);
  for (let shape; (shape = holders.next()) && shape !== bin.load.shape;) {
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
  ledger.refund(ledger.chargeFor(bin.options));
  const widening = new Widening(bin, context);
  const span = widening.widestSpan(mostTypes === MAX_OPTIONS);
  // A reserved claim has no fallbacks.
  const isReserved = bin.load.shape.capacityType === 'reserved';
  const options = widening.types(span, isReserved ? 0 : mostTypes);
  const allowed = isReserved ? options : widening.withSiblings(options, span);
  ledger.book(ledger.chargeFor(allowed));
  return menuOf({ options, allowed, span }, context);
}

class Widening {
  private readonly holders: Holders;

  constructor(
    private readonly bin: Bin,
    private readonly context: PackingContext,
  ) {
    this.holders = new Holders(bin.load);
  }

  widestSpan(mayFallBack: boolean): Span {
    const { load, options } = this.bin;
    for (const span of widerSpans(load, mayFallBack)) {
      if (options.every((shape) => this.isSafe(shape, span))) return span;
    }
    return { capacityTypes: [load.shape.capacityType], zones: load.zones & load.shape.zones };
  }

  /** One shape of each type: the required ones, and then fallbacks that are no more exotic than the first choice. */
  types(span: Span, most: number): Shape[] {
    const { tier, capacityType } = this.bin.load.shape;
    const byType = new Map(this.bin.options.map((shape) => [shape.type, shape]));
    for (let shape; byType.size < most && (shape = this.holders.next()) && shape.tier <= tier;) {
      const isNew = shape.capacityType === capacityType && !byType.has(shape.type);
      if (isNew && isWithin(span, shape) && this.isSafe(shape, span)) byType.set(shape.type, shape);
    }
    return [...byType.values()];
  }

  /** With the other ways to buy each. */
  withSiblings(options: readonly Shape[], span: Span): Shape[] {
    const allowed: Shape[] = [];
    for (const option of options) {
      for (const shape of option.siblings) {
        if (shape === option || (isWithin(span, shape) && this.isUsable(shape))) allowed.push(shape);
      }
    }
    return allowed;
  }

  /** A claim allows every mix of its types, zones and capacity types, so each mix must do. */
  private isSafe({ siblings, overpriced }: Shape, span: Span): boolean {
    for (const shape of siblings) if (isWithin(span, shape) && !this.isUsable(shape)) return false;
    for (const offering of overpriced) {
      if (isWithin(span, { ...offering, zones: this.context.zones.bitOf(offering) })) return false;
    }
    return true;
  }

  private isUsable(shape: Shape): boolean {
    return (
      this.bin.options.includes(shape) || (this.holders.has(shape) && !this.context.ledger.exceededBy(shape))
    );
  }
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
