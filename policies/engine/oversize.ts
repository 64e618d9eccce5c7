// What becomes of an object that is past one of the limits on size.
import type { KubeObject, NodeSelectorTerm } from '../model/kubernetes.js';
import { isCloudLabel } from '../model/labels.js';
import { describeExcess, isPlacementTooLarge } from '../model/limits.js';
import { memoize } from '../model/memo.js';
import { valueAt } from '../model/objects.js';
import { poolRequirements } from '../model/pools.js';
import { formatRequirement, intersect, type Requirement } from '../model/requirement.js';
import { requiredTermsOf, Requirements } from '../model/requirements.js';
import { type Facts, UNKNOWN } from './facts.js';
import { isKind, NODE_POOL } from './kinds.js';
import { isFromKubernetes } from './requesters.js';
import { type ActiveRule, isAmong, type Violation } from './rule.js';
import type { NewAndOld, Subject } from './subjects.js';

/**
 * Runs a rule's check, unless the object is past a limit: then that is its fault, under every rule. A stored
 * object may stay past a limit, so an enforced rule does judge an update of one, and denies what is new.
 */
export function withinLimits(
  rule: ActiveRule,
  subjects: NewAndOld,
  facts: Facts,
  check: (subjects: NewAndOld) => Violation[],
): Violation[] {
  const { subject } = subjects;
  const limits = limitViolations(subject);
  const mayDeny = rule.mode === 'Enforce' && !isFromKubernetes(subject.request);
  if (limits.length > 0) {
    const stored = mayDeny ? subjects.old?.() : undefined;
    if (!stored || !limits.every(isAmong(limitViolations(stored)))) return limits;
    // Only a rule on whole objects reads more of a NodePool than its spec.
    if (!rule.definition.checkObject && isSamePool(subject.request.object)(stored.request.object))
      return limits;
  }

  const now = wholeOf(subject);
  const { old } = subjects;
  const found = check({ subject: now, old: old && (() => wholeOf(old())) });
  if (found.length === 0 || !mayDeny || !old?.().oversize) return limits.concat(found);

  // The judge sees only the old side's limits, so its other faults are compared here.
  const before = wholeOf(old());
  const asksForReach = rule.definition.needs?.includes('NodePool');
  const oldFaults = asksForReach && mayReachFurther(now, before, facts) ? [] : check({ subject: before });
  const isOld = isAmong(oldFaults.filter(({ unknown }) => !unknown));
  const isPartlyRead = asksForReach && now.workload && isPlacementTooLarge(now.workload.pod.spec);
  const isExcused = (violation: Violation): boolean => isOld(violation) && violation.treat !== 'deny';
  const warnings = found.filter(isExcused).slice(0, MOST_OLD_FAULTS);
  const reported = [
    ...found.filter((violation) => !isExcused(violation)),
    ...warnings.map((violation): Violation => ({ ...violation, treat: 'warn' })),
  ];
  return limits.concat(
    isPartlyRead ? reported.map((it) => ({ ...it, message: `${it.message} (${PARTLY_READ})` })) : reported,
  );
}

/** More warnings than this would not reach kubectl. */
const MOST_OLD_FAULTS = 50;
const PARTLY_READ = 'judged by only part of its node selector and affinity, which are past a limit';

const isSamePool = memoize((object: KubeObject) =>
  memoize((stored: KubeObject) => {
    const specOf = (pool: KubeObject): string => JSON.stringify(valueAt(pool, 'spec'));
    return isKind(object, NODE_POOL) && specOf(object) === specOf(stored);
  }),
);

function wholeOf(subject: Subject): Subject {
  return subject.oversize?.whole() ?? subject;
}

function limitViolations({ oversize }: Subject): Violation[] {
  return (
    oversize?.excesses.map((excess) => ({
      path: `${oversize.podPath}${excess.path}`,
      key: `limit on ${excess.name}`,
      magnitude: excess.found,
      message: describeExcess(excess),
      fix: `Use at most ${excess.most}.`,
    })) ?? []
  );
}

/**
 * A pod whose node selector or affinity is past a limit seems to reach more pools than it does. Its old
 * faults are then in doubt, and excuse no change that could let it into another pool.
 */
function mayReachFurther({ workload }: Subject, old: Subject, facts: Facts): boolean {
  const [now, before] = [workload?.pod.spec, old.workload?.pod.spec];
  if (!now || !before || !isPlacementTooLarge(before)) return false;
  const [selector = {}, oldSelector = {}] = [now.nodeSelector, before.nodeSelector];
  const isKept = Object.keys(oldSelector).every((key) => selector[key] === oldSelector[key]);
  return !isKept || !termsNarrow(requiredTermsOf(now), requiredTermsOf(before), mattersToPools(facts));
}

type Matters = (requirement: Requirement) => boolean;

/** Forbidding values of a label that no pool's nodes have keeps a pod out of no pool. */
function mattersToPools(facts: Facts): Matters {
  const pools = facts.list('NodePool');
  if (pools === UNKNOWN) return () => true;
  const keys = new Set(pools.flatMap((pool) => [...poolRequirements(pool)].map(({ key }) => key)));
  return ({ key, allowsAbsent }) => !allowsAbsent || isCloudLabel(key) || keys.has(key);
}

/** Whether each term was there before, or is at least as strict as the one that was in its place. */
function termsNarrow(
  now: readonly NodeSelectorTerm[],
  before: readonly NodeSelectorTerm[],
  matters: Matters,
): boolean {
  if (before.length === 0 || JSON.stringify(now) === JSON.stringify(before)) return true;
  if (now.length === 0) return before.some((term) => implies(Requirements.NONE, term, matters));
  const known = new Set(before.map((term) => JSON.stringify(term)));
  return now.every((term, index) => {
    const earlier = before[index];
    return (
      known.has(JSON.stringify(term)) || (earlier && implies(Requirements.ofTerm(term), earlier, matters))
    );
  });
}

function implies(stricter: Requirements, term: NodeSelectorTerm, matters: Matters): boolean {
  return [...Requirements.ofTerm(term)].filter(matters).every((wanted) => {
    const given = stricter.get(wanted.key);
    return given && formatRequirement(intersect(given, wanted)) === formatRequirement(given);
  });
}
