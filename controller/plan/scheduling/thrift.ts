// Preferences can spend a pool's limit on many small nodes, and so leave other pods with none.
import { collect, sum } from '../collections.js';
import type { Need } from '../constraints/constraint.js';
import type { Cluster } from '../state/cluster.js';
import { NodePoolLimits } from '../supply/allowance.js';
import type { Work } from '../work.js';
import type { Demand, Stage } from './demand.js';
import { openingsOf } from './openings.js';
import { type Solution, solve, type SolveOptions } from './solve.js';

/** Solves, and gives up preferences in pools that reach a limit if more pods then get a node. */
export function* solveThriftily(
  cluster: Cluster,
  demands: readonly Demand[],
  options: SolveOptions,
): Work<Solution> {
  const undo = cluster.checkpoint();
  const unspent = options.meter.copy();
  const first = yield* solve(cluster, demands, options);
  const wasteful = wastefulIn(cluster, first);
  if (wasteful.size === 0) return first;

  undo();
  const wanting = new Set(first.refused.map(({ demand }) => demand));
  const relaxed = demands.map((demand) =>
    wasteful.has(demand.podClass) || wanting.has(demand)
      ? { ...demand, stages: demand.stages.filter((stage) => !hasPreference(stage)) }
      : demand,
  );
  const second = yield* solve(cluster, relaxed, { ...options, meter: unspent.copy() });
  if (refusedIn(second) < refusedIn(first)) return second;
  undo();
  return yield* solve(cluster, demands, { ...options, meter: unspent });
}

/** A taint or a gate says where a pod is unwanted, and is not given up to make room. */
const isPreference = ({ soft }: Need): boolean =>
  soft !== undefined && soft.kind !== 'taint' && soft.kind !== 'gate';
const hasPreference = ({ needs }: Stage): boolean => needs.some(isPreference);
const refusedIn = ({ refused }: Solution): number => sum(refused, ({ pods }) => pods.length);

/** The classes that kept a preference on a new node, in a pool that has no room left for a refused pod. */
function wastefulIn(cluster: Cluster, { refused, nodes, ledger }: Solution): Set<Stage['podClass']> {
  if (refused.length === 0) return new Set();
  const choosy = nodes.filter(({ parts }) => parts.some(({ stage }) => hasPreference(stage)));
  if (choosy.length === 0) return new Set();
  const openings = collect(refused, ({ demand }) => openingsOf(cluster, demand.hard, new NodePoolLimits()));
  const full = new Set(
    openings.filter(({ shape }) => ledger.exceededBy(shape)).map(({ shape }) => shape.pool),
  );
  const parts = collect(choosy, (node) => (full.has(node.bin.load.shape.pool) ? node.parts : []));
  return new Set(parts.filter(({ stage }) => hasPreference(stage)).map(({ stage }) => stage.podClass));
}
