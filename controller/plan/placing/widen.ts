// Turns a packed node into a claim's options: the cheapest type that holds its pods, and others to fall back on.
import type { Offering } from '../../../policies/model/catalog/types.js';
import type { NodeSelectorRequirement } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { groupBy, unique } from '../collections.js';
import type { PackingContext } from '../packing/choose.js';
import { Load } from '../packing/load.js';
import { type Bin, floorsFor, MAX_OPTIONS, requiredOptions, shapesHolding } from '../packing/options.js';
import { CAPACITY_ORDER, type Shape } from '../supply/shape.js';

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
  const { load } = bin;
  const own = load.shape;
  ledger.refund(ledger.chargeFor(bin.options));
  const holding = new Set([...bin.options, ...affordable(shapesHolding(load), own, context)]);
  const isSafe = safetyOf(bin, holding, context);
  const fallbacks = own.capacityType === 'spot' && mostTypes === MAX_OPTIONS ? [['spot', 'on-demand']] : [];
  const ownZones = load.zones & own.zones;
  // A claim allows every mix of its types, zones and capacity types. The widest that is safe wins.
  const spans = [
    ...[...fallbacks, [own.capacityType]].map((capacityTypes) => ({ capacityTypes, zones: load.zones })),
    { capacityTypes: [own.capacityType], zones: ownZones },
  ];
  const span = spans.find((each) => bin.options.every((shape) => isSafe(shape, each))) ?? {
    capacityTypes: [own.capacityType],
    zones: ownZones,
  };
  const others = [...holding].filter(
    (shape) => shape.capacityType === own.capacityType && (shape.zones & span.zones) !== 0,
  );
  const byType = new Map(bin.options.map((shape) => [shape.type, shape]));
  for (const shape of others) {
    if (byType.size >= mostTypes) break;
    if (!byType.has(shape.type) && isSafe(shape, span)) byType.set(shape.type, shape);
  }
  const allowed = [...holding].filter(
    (shape) =>
      byType.has(shape.type) &&
      span.capacityTypes.includes(shape.capacityType) &&
      (shape.zones & span.zones) !== 0,
  );
  ledger.book(ledger.chargeFor(allowed));
  return describe(allowed, span.zones, [...byType.values()], context);
}

/** A claim's fallbacks are no more exotic than its first choice, and a reserved claim has none. */
function affordable(shapes: Iterable<Shape>, own: Shape, { ledger }: PackingContext): Shape[] {
  if (own.capacityType === 'reserved') return [];
  const lastTier = own.tier < CAPACITY_ORDER.length ? CAPACITY_ORDER.length - 1 : Infinity;
  const found: Shape[] = [];
  for (const shape of shapes) {
    if (shape.tier > lastTier) break;
    if (shape.capacityType !== 'reserved' && !ledger.exceededBy(shape)) found.push(shape);
  }
  return found;
}

interface Span {
  capacityTypes: string[];
  zones: number;
}

/** Whether every way to buy a shape's type within a span holds the pods and keeps to the limits. */
function safetyOf(
  { load }: Bin,
  holding: ReadonlySet<Shape>,
  { zones }: PackingContext,
): (shape: Shape, span: Span) => boolean {
  const { pool } = load.shape;
  const byType = groupBy(holding, ({ type }) => type);
  return ({ type }, span) =>
    type.offerings.every((offering) => {
      const bit = zones.bitOf(offering) & span.zones;
      const { capacityType } = offering;
      if (bit === 0 || capacityType === 'reserved' || !span.capacityTypes.includes(capacityType)) return true;
      if (byType.get(type)?.some((shape) => shape.capacityType === capacityType && (shape.zones & bit) !== 0))
        return true;
      // The pool's own requirements stay on the claim, and the cloud leaves out what has no capacity.
      const isInPool =
        pool.requirements.allows(LABEL.zone, offering.zone) &&
        pool.requirements.allows(LABEL.capacityType, capacityType);
      return !isInPool || (pool.isSoldOut(type, offering) && offering.price <= pool.maxNodePrice);
    });
}

function describe(
  allowed: readonly Shape[],
  zones: number,
  options: Shape[],
  context: PackingContext,
): Widened {
  const purchases = allowed.flatMap((shape) =>
    context.zones.within(shape.offerings, zones).map((offering) => ({ shape, offering })),
  );
  const orderOf = ({ capacityType }: Offering): number => CAPACITY_ORDER.indexOf(capacityType);
  const first = purchases.reduce((best, next) =>
    (orderOf(next.offering) - orderOf(best.offering) || next.offering.price - best.offering.price) < 0
      ? next
      : best,
  );
  const listed = (key: string, valueOf: (offering: Offering) => string): NodeSelectorRequirement => ({
    key,
    operator: 'In',
    values: unique(purchases.map(({ offering }) => valueOf(offering))),
  });
  const { reservation } = first.offering;
  const requirements = Requirements.of([
    { key: LABEL.instanceType, operator: 'In', values: options.map(({ type }) => type.name) },
    listed(LABEL.zone, ({ zone }) => zone),
    listed(LABEL.capacityType, ({ capacityType }) => capacityType),
    ...(reservation ? [listed(LABEL.reservationId, (offering) => offering.reservation?.id ?? '')] : []),
  ]);
  return { ...first, options: options.sort((a, b) => a.price - b.price), requirements };
}
