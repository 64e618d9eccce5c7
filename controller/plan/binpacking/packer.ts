// Packs node by node. The first item in line starts each node, and prices choose its type and its other pods.
import { bump } from '../../../policies/model/collections.js';
import { memoize } from '../../../policies/model/memo.js';
import type { LaunchOptionSet } from '../supply/supply.js';
import type { Work } from '../work.js';
import { chooseNode, type PackingContext } from './choose-node.js';
import { type ItemCounts, type PackItem, unbundle } from './pack-item.js';
import type { TrialNode } from './trial-node.js';

export interface Packing {
  /** They are counted in the context's limits. Equal nodes may be one object, listed several times. */
  nodes: TrialNode[];
  unplaced: ItemCounts;
}

// Each node is chosen from a bounded number of items, which keeps a plan's time linear in its pods.
const NEXT_IN_LINE = 28;
const FROM_THE_REST = 20;

export function* pack(items: ItemCounts, context: PackingContext): Work<Packing> {
  const { limits, meter, share } = context;
  const waiting = new Map(items);
  const line = [...waiting.keys()].sort((a, b) => leastChoiceFirst(a, b, items));
  const nodes: TrialNode[] = [];
  for (let first = line[0]; first; first = line[0]) {
    if (meter.isPauseDue(NEXT_IN_LINE)) yield;
    const mostOf = (item: PackItem): number =>
      Math.min(waiting.get(item) ?? 0, item.maxPerNode, share ? item.shares[share] : Infinity);
    const sample = new Map(sampleFor(first, line).map((item) => [item, mostOf(item)]));
    const node = chooseNode(first, sample, context, Math.ceil((waiting.get(first) ?? 0) / mostOf(first)));
    if (!node) {
      line.shift();
      // The anchors of a bundle may still fit without their followers.
      unbundle(waiting, first);
      for (const item of first.members?.keys() ?? []) if (!line.includes(item)) line.push(item);
      continue;
    }
    for (let left = copiesOf(node, waiting); left > 0; left--) {
      if (node.required.some((option) => limits.exceededBy(option))) break;
      limits.add(node.required);
      nodes.push(node);
      for (const [item, count] of node.contents) bump(waiting, item, -count);
    }
    for (const item of node.contents.keys()) {
      const index = waiting.has(item) ? -1 : line.indexOf(item);
      if (index >= 0) line.splice(index, 1);
    }
  }
  return { nodes, unplaced: waiting };
}

/** The order in which items start nodes: those with the least choice first, then the dearest, and followers last. */
function leastChoiceFirst(a: PackItem, b: PackItem, counts: ItemCounts): number {
  const leastNodes = (item: PackItem): number => Math.floor((counts.get(item) ?? 0) / item.maxPerNode);
  return (
    Number(a.isFollower) - Number(b.isFollower) ||
    b.poolWeight - a.poolWeight ||
    b.priority - a.priority ||
    leastNodes(b) - leastNodes(a) ||
    a.scope.options.list.length - b.scope.options.list.length ||
    b.priceAlone - a.priceAlone
  );
}

/** A good node is made again, but not to the end: prices shift as the items run out. */
function copiesOf(node: TrialNode, waiting: ItemCounts): number {
  const possible = Math.min(...[...node.contents].map(([item, count]) => (waiting.get(item) ?? 0) / count));
  return Math.max(1, Math.floor(possible / 2));
}

/** The items next in line that could share the first one's node, and an even sample of those after them. */
function sampleFor(first: PackItem, line: readonly PackItem[]): PackItem[] {
  const sharesPool = memoize(({ byTemplate }: LaunchOptionSet) =>
    [...byTemplate.keys()].some((template) => first.scope.options.byTemplate.has(template)),
  );
  const sample = [first];
  let index = 1;
  const takeNext = (): void => {
    for (let item; (item = line[index++]);) {
      if ((item.scope.zones & first.scope.zones) === 0 || !sharesPool(item.scope.options)) continue;
      sample.push(item);
      return;
    }
  };
  while (index < line.length && sample.length < NEXT_IN_LINE) takeNext();
  const skipped = Math.floor((line.length - index) / (FROM_THE_REST + 1));
  while ((index += skipped) < line.length) takeNext();
  return sample;
}
