import { groupBy, sum } from '../collections.js';
import type { CountNeed } from '../constraints/constraint.js';
import type { PodGroup } from '../state/pod-group.js';
import type { Size } from '../state/room.js';
import type { Tally } from '../state/tally.js';
import type { Scope } from '../supply/supply.js';

/** Some pods of one class that need new nodes, with their zones and other domains already chosen. */
export interface Lot {
  readonly podClass: PodGroup;
  readonly scope: Scope;
  /** The needs that bound one node's contents. */
  readonly rules: readonly CountNeed[];
  readonly count: number;
}

/** Lots that packing cannot tell apart. */
export interface Item {
  readonly lots: readonly Lot[];
  readonly size: Size;
  readonly priority: number;
  readonly scope: Scope;
  readonly rules: readonly CountNeed[];
  /** What one pod adds to each tally that some rule bounds. */
  readonly marks: ReadonlyMap<Tally, number>;
  /** It must share a node with certain other pods. */
  readonly wantsCompany: boolean;
  readonly count: number;
}

/** How many of each item. */
export type Contents = Map<Item, number>;

export function itemsOf(lots: readonly Lot[]): Item[] {
  const bounded = new Set(lots.flatMap(({ rules }) => rules.map(({ tally }) => tally)));
  const marksOf = ({ weights }: PodGroup): [Tally, number][] =>
    [...weights].filter(([tally]) => bounded.has(tally));
  const keyOf = ({ podClass, scope, rules }: Lot): string => {
    const { cpu, memory, extras } = podClass.size;
    const counted = [
      rules.map(({ tally, text }) => [tally.id, text]),
      marksOf(podClass).map(([tally, weight]) => [tally.id, weight]),
    ];
    return [scope.id, cpu, memory, extras, podClass.pod.spec.priority, ...counted].join('|');
  };
  return [...groupBy(lots, keyOf).values()].map((alike) => {
    const [{ podClass, scope, rules }] = alike as [Lot];
    return {
      lots: alike,
      size: podClass.size,
      priority: podClass.pod.spec.priority ?? 0,
      scope,
      rules,
      marks: new Map(marksOf(podClass)),
      wantsCompany: rules.some(({ wantsCompany }) => wantsCompany),
      count: sum(alike, ({ count }) => count),
    };
  });
}
