import { defineRule, type Violation } from '../engine/rule.js';
import { duration, flag, globs, object } from '../engine/schema.js';
import { formatDuration, HOUR, parseDuration } from '../model/duration.js';
import { matchesAnyGlob } from '../model/glob.js';
import type { DisruptionReason, NodePool } from '../model/karpenter.js';
import { isAlwaysActive, nodeBudgetsOf } from '../model/node-budgets.js';
import { nameOf } from '../model/objects.js';
import { isStaticPool } from '../model/pools.js';

const schema = object('Nodes must be replaced in time, and never all at once.', {
  optional: {
    requireBudget: flag(
      'A budget under 100% must hold at all times for drift and consolidation. The default of 10% does, but any list of budgets replaces it.',
      { default: true },
    ),
    maxExpireAfter: duration('The longest `expireAfter`.'),
    requireTerminationGracePeriod: flag(
      'The pool must set `terminationGracePeriod`, or one pod can keep an expired node for ever.',
      { default: false },
    ),
    maxTerminationGracePeriod: duration('The longest `terminationGracePeriod`, where the pool sets one.'),
    statefulPools: globs(
      'Pools whose pods must not be moved to save money: they need `consolidationPolicy: WhenEmpty`.',
    ),
  },
});

interface Params {
  requireBudget: boolean;
  maxExpireAfter: number;
  requireGrace: boolean;
  maxGrace: number;
  statefulPools?: string[];
}

const GRACE_PATH = 'spec.template.spec.terminationGracePeriod';

export const nodePoolUpkeep = defineRule({
  schema,

  prepare: (written): Params => ({
    requireBudget: written.requireBudget ?? true,
    maxExpireAfter: parseDuration(written.maxExpireAfter) ?? Infinity,
    requireGrace: written.requireTerminationGracePeriod ?? false,
    maxGrace: parseDuration(written.maxTerminationGracePeriod) ?? Infinity,
    statefulPools: written.statefulPools,
  }),

  checkNodePool(pool, params, { now }): Violation[] {
    const { expireAfter = '720h' } = pool.spec.template.spec;
    return [
      ...(params.requireBudget ? nodeBudgetFaults(pool, now) : []),
      ...tooLong('spec.template.spec.expireAfter', expireAfter, params.maxExpireAfter),
      ...graceFaults(pool, params),
      ...(matchesAnyGlob(params.statefulPools, nameOf(pool)) ? statefulFaults(pool) : []),
    ];
  },
});

function movesRunningPods(pool: NodePool): boolean {
  const { consolidationPolicy, consolidateAfter } = pool.spec.disruption ?? {};
  return !isStaticPool(pool) && consolidationPolicy !== 'WhenEmpty' && consolidateAfter !== 'Never';
}

function nodeBudgetFaults(pool: NodePool, now: number): Violation[] {
  const limiting = nodeBudgetsOf(pool).filter(({ nodes }) => nodes !== '100%');
  const risks: DisruptionReason[] = movesRunningPods(pool) ? ['Drifted', 'Underutilized'] : ['Drifted'];
  const open = risks.filter(
    (reason) =>
      !isAlwaysActive(
        limiting.filter(({ reasons }) => reasons.includes(reason)),
        now,
      ),
  );
  if (open.length === 0) return [];
  const message = `at times nothing limits how many ${open.join(' or ')} nodes go at once`;
  const fix = 'Add a budget with no schedule, such as nodes: "10%".';
  return [{ path: 'spec.disruption.budgets', magnitude: open.length, message, fix }];
}

function tooLong(path: string, written: string, most: number): Violation[] {
  const magnitude = parseDuration(written) ?? Infinity;
  if (magnitude <= most) return [];
  const longest = formatDuration(most);
  return [
    {
      path,
      magnitude,
      message: `is ${written}, longer than ${longest}`,
      fix: `Set it to ${longest} or less.`,
    },
  ];
}

function graceFaults(pool: NodePool, { requireGrace, maxGrace }: Params): Violation[] {
  const written = pool.spec.template.spec.terminationGracePeriod;
  if (written != null) return tooLong(GRACE_PATH, written, maxGrace);
  if (!requireGrace) return [];
  const message = 'missing, so a pod that cannot be evicted keeps its node for ever';
  const most = maxGrace < Infinity ? `, at most ${formatDuration(maxGrace)}` : '';
  return [
    {
      path: GRACE_PATH,
      magnitude: Infinity,
      message,
      fix: `Set it to the longest that a drain may take${most}, such as ${formatDuration(Math.min(maxGrace, 24 * HOUR))}. After that, pods are deleted whatever their PDBs say.`,
    },
  ];
}

function statefulFaults(pool: NodePool): Violation[] {
  if (!movesRunningPods(pool)) return [];
  const message = 'lets consolidation move the pods of a stateful pool';
  return [{ path: 'spec.disruption.consolidationPolicy', message, fix: 'Set it to WhenEmpty.' }];
}
