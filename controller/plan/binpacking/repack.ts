// Greedy packing is at its worst at the end. This takes a few nodes apart at a time, and keeps what is cheaper.
import { bump, groupBy, sum } from '../../../policies/model/collections.js';
import type { Work } from '../work.js';
import type { PackingContext } from './choose-node.js';
import { type ItemCounts, unbundle } from './pack-item.js';
import { pack } from './packer.js';
import type { TrialNode } from './trial-node.js';

const MAX_ROUNDS = 40;
/** In a larger plan the last nodes are a smaller share of the bill, and earn fewer rounds. */
const NODES_FOR_ALL_ROUNDS = 8;
const MIN_ROUNDS = 8;
const MOST_TAKEN_APART = 5;
const LAST_NODES = 6;
/** The rounds take turns at how much of a workload they let one node have. */
const SHARES = [undefined, 'half', undefined, 'third', 'half'] as const;

/** Gives nodes for the same pods that cost no more, their risk included, in pools of the same weight. */
export function* repack(nodes: readonly TrialNode[], context: PackingContext): Work<TrialNode[]> {
  let repacked: TrialNode[] = [];
  for (const [weight, peers] of groupBy(nodes, ({ option }) => option.template.weight)) {
    // Each pool has last nodes of its own. Pools of one weight may then take each other's pods.
    const pools = groupBy(peers, ({ option }) => option.template);
    let all: TrialNode[] = [];
    for (const own of pools.values()) all = all.concat(yield* repackAmong(own, { ...context, weight }));
    repacked = repacked.concat(pools.size > 1 ? yield* repackAmong(all, { ...context, weight }) : all);
  }
  return repacked;
}

const costOf = (nodes: readonly TrialNode[]): number => sum(nodes, ({ cost, risk }) => cost + risk);

/** A fixed sequence that looks random, so that the same snapshot gives the same plan. */
function sequence(): () => number {
  let state = 1;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

function* repackAmong(nodes: TrialNode[], context: PackingContext): Work<TrialNode[]> {
  const random = sequence();
  const pods = sum(nodes, ({ available, option }) => option.available.pods - available.pods);
  const earned = Math.max(MIN_ROUNDS, (MAX_ROUNDS * NODES_FOR_ALL_ROUNDS) / nodes.length);
  const rounds = Math.min(MAX_ROUNDS, 2 * (pods - 1), earned);
  for (let round = 0; round < rounds && !context.meter.isSpent; round++) {
    const taken = takeSome(nodes, random);
    // A charge on every node leads the packer to fewer and larger ones.
    const charge = costOf(taken) * (round % 10 === 0 ? 1 : random() ** 3 * 0.3);
    const share = taken.some(({ risk }) => risk > 0) ? SHARES[round % SHARES.length] : undefined;
    const varied = { ...context, charge, share, sparesLimits: false, jitter: () => 0.3 + random() };
    nodes.push(...(yield* cheaperOrSame(taken, varied, round % 2 === 0)));
  }
  return nodes;
}

/** Takes mostly from the last nodes made, where the waste is. */
function takeSome(nodes: TrialNode[], random: () => number): TrialNode[] {
  const count = Math.min(nodes.length, 2 + Math.floor(random() * (MOST_TAKEN_APART - 1)));
  return Array.from({ length: count }).flatMap(() => {
    const among = random() < 0.8 ? Math.min(nodes.length, LAST_NODES) : nodes.length;
    return nodes.splice(nodes.length - 1 - Math.floor(random() * among), 1);
  });
}

/** With `unbundles`, followers may be shared among their anchors in another way. */
function* cheaperOrSame(nodes: TrialNode[], context: PackingContext, unbundles: boolean): Work<TrialNode[]> {
  const { limits } = context;
  const items: ItemCounts = new Map();
  for (const { contents } of nodes) for (const [item, count] of contents) bump(items, item, count);
  for (const item of unbundles ? items.keys() : []) unbundle(items, item);
  for (const { required } of nodes) limits.remove(required);
  const { nodes: others, unplaced } = yield* pack(items, context);
  if (unplaced.size === 0 && costOf(others) < costOf(nodes) - 1e-9) return others;
  for (const { required } of others) limits.remove(required);
  for (const { required } of nodes) limits.add(required);
  return nodes;
}
