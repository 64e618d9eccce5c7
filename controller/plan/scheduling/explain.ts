// Says why a pod got no node, or what it gave up to get one. Whether a pool fits a pod is decided by
// `findMisfit`, as it is for the admission rules. This adds what only a plan knows, and the wording.
import { offeringKey, offeringLabels } from '../../../policies/model/catalog/catalog.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Taint } from '../../../policies/model/kubernetes.js';
import { isCloudLabel, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { nameOf, own } from '../../../policies/model/objects.js';
import { findMisfit, type Misfit, type PodDemands, type Shortage } from '../../../policies/model/pool-fit.js';
import { askedOf, conflictWithPool, isStaticPool, poolRequirements } from '../../../policies/model/pools.js';
import { formatRequirement, type Requirement, toSelectors } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { formatAmount, MiB } from '../../../policies/model/resources.js';
import { formatTaint } from '../../../policies/model/taints.js';
import { formatDollars, listSome } from '../../../policies/model/wording.js';
import { lowest, unique } from '../../../policies/model/collections.js';
import type { CountNeed } from '../constraints/constraint.js';
import type { Change, PodReport } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import { CAPACITY_AVAILABLE, sinceOf, withSince } from '../state/delays.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { NodePoolLimits } from '../supply/limits.js';
import type { NodeClaimTemplate } from '../supply/node-claim-template.js';
import { supplyOf } from '../supply/supply.js';
import type { RelaxationLevel } from './preferences.js';
import { admitsPod, brokenAlone, domainChoicesOf, domainsAmong, requirementsFor } from './topology.js';

type Explanation = Omit<PodReport, 'pod'>;

export const DEFERRED: Explanation = {
  code: 'Deferred',
  reason: 'The plan ran out of steps before it came to this pod.',
};

export function explainRelaxation({ dropped }: RelaxationLevel): Explanation | undefined {
  if (dropped.length === 0) return undefined;
  const gates = unique(dropped.filter(({ soft }) => soft?.kind === 'gate').map(({ text }) => text));
  if (gates.length > 0) {
    const reason = `It can run nowhere else, so it gets capacity that ${listSome(gates)} keeps from it.`;
    return { code: 'GatedCapacity', reason };
  }
  return {
    code: 'PreferenceDropped',
    reason: `The plan does not hold it to ${listSome(unique(dropped.map(({ text }) => text)))}.`,
  };
}

export function explainRefusal(
  cluster: Cluster,
  level: RelaxationLevel,
  limits: NodePoolLimits,
): Explanation {
  const unmeetable = level.needs.find((need) => need.kind === 'unmeetable');
  if (unmeetable) {
    const outcome = level.group.excess ? 'The planner skips it' : 'No node would help';
    return {
      code: unmeetable.code,
      reason: `${outcome}: ${unmeetable.text}. ${unmeetable.remedy ?? ''}`.trim(),
    };
  }
  const refusals = [...supplyOf(cluster).templates].map(([pool, template]) => ({
    nodePool: nameOf(pool),
    ...(mismatch(level, pool) ??
      (typeof template === 'string'
        ? refusal('PoolUnavailable', template)
        : explainPool({ cluster, level, template, limits }))),
  }));
  return summarizeRefusals(refusals);
}

/** The pools that the workload runs on say most about a pod, and then those that came nearest to taking it. */
export function summarizeRefusals(
  refusals: NonNullable<PodReport['pools']>,
  runsOn: ReadonlySet<string | undefined> = new Set(),
): Explanation {
  const rankOf = ({ nodePool, code }: (typeof refusals)[number]): number =>
    CODES.findIndex((each) => each === code) + (runsOn.has(nodePool) ? CODES.length : 0);
  const ranked = refusals.toSorted((a, b) => rankOf(b) - rankOf(a));
  const [nearest] = ranked;
  if (!nearest)
    return { code: 'NoNodePool', reason: 'There is no NodePool, and no node has room.', pools: [] };
  const shown = ranked.slice(0, 3).map(({ nodePool, reason }) => `Pool ${nodePool}: ${reason}.`);
  const more = ranked.length > shown.length ? [`No other pool of the ${ranked.length} can take it.`] : [];
  return { code: nearest.code, reason: [...shown, ...more].join(' '), pools: refusals };
}

/** The later its code, the nearer a pool came to taking the pod. */
export const CODES = [
  'UntoleratedTaint',
  'IncompatibleRequirements',
  'TooLarge',
  'NodeConflict',
  'PoolUnavailable',
  'TooFewInstanceTypes',
  'TopologyUnsatisfiable',
  'LimitReached',
  'NoCapacity',
] as const;

type Refusal = { code: (typeof CODES)[number]; reason: string; remedy?: string; change?: Change };

function refusal(code: Refusal['code'], reason: string, remedy?: string, change?: Change): Refusal {
  return { code, reason, remedy, change };
}

/** A pod and a pool that did not take it. */
interface Case {
  cluster: Cluster;
  level: RelaxationLevel;
  template: NodeClaimTemplate;
  limits: NodePoolLimits;
  /** The pod's alternatives, within the domains that its spreads and affinities allow. */
  inDomains?: Requirements[];
}

function demandsOf(level: RelaxationLevel, inDomains?: Requirements[]): PodDemands<LaunchOption, CountNeed> {
  return {
    size: level.group.size,
    alternatives: inDomains ?? level.alternatives(),
    refusedTaint: (taints) => level.refusedTaint(taints),
    conflictOn: (option) => brokenAlone(level, option),
  };
}

/** Taints and labels come first, since a pool that is not meant for the pod has no part in why it waits. */
function mismatch(level: RelaxationLevel, pool: NodePool): Refusal | undefined {
  const nothing = { kinds: [], minValues: [], filterFor: () => () => false, isOverLimit: () => false };
  const misfit = findMisfit(pool, demandsOf(level), () => nothing);
  if (misfit?.cause === 'taint') return untolerated(level, misfit.taint);
  return misfit?.cause === 'requirements' ? incompatible(level, pool, misfit.conflicts[0]) : undefined;
}

/** A shortage or a price cap hides instance types, and what fails among the rest is only its effect. */
function explainPool(subject: Case): Refusal {
  const { cluster, template } = subject;
  const supply = supplyOf(cluster);
  const inStock = (cap?: number): Case => ({ ...subject, template: supply.inStock(template, cap) });
  const obstacle = obstacleOf(inStock());
  if (obstacle && obstacle.code !== 'LimitReached') {
    if (template.maxNodePrice === Infinity) return obstacle;
    return obstacleOf(inStock(Infinity)) ?? overPriceCap(template.maxNodePrice);
  }
  const onSale = inStock().template === template ? obstacle : obstacleOf(subject);
  if (onSale) return onSale.code === obstacle?.code ? onSale : noCapacity(inStock());
  return isStaticPool(template.pool) ? staticPool('Raise its spec.replicas.') : crowdedOut(subject);
}

function obstacleOf(subject: Case): Refusal | undefined {
  const misfit = misfitOf(subject);
  switch (misfit?.cause) {
    case 'size':
      return tooLarge(subject, misfit.shortages[0]);
    case 'daemonSet': {
      const { text, remedy } = misfit.conflict;
      return refusal('NodeConflict', `a new node with its DaemonSet pods already breaks ${text}`, remedy);
    }
    case 'minValues': {
      const { key, least, found } = misfit.unmet;
      const reason = `minValues asks for ${least} values of ${key}, but the types that suit the pod have ${found}`;
      const change = { lowerMinValues: key, to: found };
      return refusal('TooFewInstanceTypes', reason, `Lower minValues to ${found}.`, change);
    }
    case 'limit':
      return overLimit(subject, misfit.kinds);
    case 'static': {
      const [next, example] = [staticOptionsOf(subject)[0]?.type.name, misfit.kinds[0]?.type.name];
      return staticPool(
        `Its new nodes are ${next}, which does not suit the pod: require a type such as ${example}.`,
      );
    }
    case undefined:
      return subject.inDomains ? undefined : unsatisfiableTopology(subject);
    default:
      return noSuchType(subject);
  }
}

function misfitOf(subject: Case): Misfit<LaunchOption, CountNeed> | undefined {
  const { level, template, limits } = subject;
  const isStatic = isStaticPool(template.pool);
  return findMisfit(template.pool, demandsOf(level, subject.inDomains), () => ({
    kinds: optionsOf(subject, Requirements.NONE),
    staticKinds: isStatic ? staticOptionsOf(subject) : undefined,
    minValues: template.minValues.filter(({ isSoft }) => !isSoft),
    filterFor(wanted) {
      const allowed = new Set(optionsOf(subject, wanted));
      return (option) => allowed.has(option);
    },
    isOverLimit: (option) => !isStatic && limits.exceededBy(option) !== undefined,
  }));
}

function optionsOf({ cluster, template }: Case, wanted: Requirements): LaunchOption[] {
  const { options, zones } = supplyOf(cluster).scopeOf(wanted, [template]);
  return options.list.filter((option) => option.isSoldIn(zones));
}

/** A static pool launches its cheapest type, so more replicas help only if that one suits the pod. */
function staticOptionsOf(subject: Case): LaunchOption[] {
  const usable = optionsOf(subject, Requirements.NONE).filter(({ available }) => available.pods > 0);
  return usable.filter(({ type, tier }) => type === usable[0]?.type && tier === usable[0].tier);
}

function compatibleWith({ level, template }: Case): Requirements[] {
  return level
    .alternatives()
    .map((wanted) => wanted.on(template.catalog))
    .filter((wanted) => !conflictWithPool(template.requirements, wanted));
}

function staticPool(remedy: string): Refusal {
  return refusal('PoolUnavailable', 'it is static, and none of its nodes can take the pod', remedy);
}

function untolerated({ needs }: RelaxationLevel, taint: Taint): Refusal {
  const need = needs.find((each) => each.kind === 'taints' && each.refused([taint]));
  const reason = `${need?.text} its taint ${formatTaint(taint)}`;
  return refusal('UntoleratedTaint', reason, need?.remedy, { tolerate: taint });
}

/** The pod itself, or those of its volumes, that ask something of this label. */
function askersOf({ needs }: RelaxationLevel, pool: NodePool, { key }: Requirement): string {
  const askers = needs.filter(
    (need) => need.kind === 'labels' && need.anyOf.some((each) => askedOf(pool, each).get(key)),
  );
  return askers.map(({ text }) => text).join(' and ');
}

function incompatible(level: RelaxationLevel, pool: NodePool, conflict: Requirement | undefined): Refusal {
  const code = 'IncompatibleRequirements';
  if (!conflict) return refusal(code, 'no node can match the pod');
  const contradiction = askedOf(pool, level.alternatives()[0] ?? Requirements.NONE).contradiction();
  if (contradiction) {
    const reason = `no value of ${contradiction.key} suits ${askersOf(level, pool, contradiction)}`;
    return refusal(code, reason, `Change what the pod asks of ${contradiction.key}.`);
  }
  const offered = poolRequirements(pool).get(conflict.key);
  const needed = formatRequirement(conflict);
  const has = offered ? `requires ${formatRequirement(offered)}` : 'does not set that label';
  const reason = `${askersOf(level, pool, conflict)} needs ${needed}, but the pool ${has}`;
  return refusal(code, reason, undefined, { allow: toSelectors(conflict) });
}

function overPriceCap(cap: number): Refusal {
  const reason = `the nodes that would suit the pod cost more than policy's cap of ${formatDollars(cap)} an hour`;
  return refusal('LimitReached', reason, undefined, { raiseCap: cap });
}

function noCapacity(subject: Case): Refusal {
  const { unavailable } = subject.cluster.snapshot;
  const short = compatibleWith(subject)
    .flatMap((wanted) => optionsOf(subject, wanted))
    .filter(({ type, offerings }) => offerings.some((each) => unavailable.has(offeringKey(type.name, each))));
  const bought = unique(short.map(({ capacityType }) => capacityType)).join(' or ');
  const reason = `there is no ${bought} capacity for the instance types and zones that it could use for the pod`;
  const remedy = 'Wait a few minutes, or allow more instance types, zones or capacity types.';
  return refusal('NoCapacity', withSince(reason, sinceOf(subject.template.pool, CAPACITY_AVAILABLE)), remedy);
}

/** Applies the pod's requirements one at a time, and names the one that leaves no instance type. */
function noSuchType(subject: Case): Refusal {
  const [wanted = Requirements.NONE] = compatibleWith(subject);
  const code = 'IncompatibleRequirements';
  let met = Requirements.NONE;
  for (const requirement of wanted.filter(({ key }) => isCloudLabel(key))) {
    const { key } = requirement;
    const before = optionsOf(subject, met);
    met = met.and([requirement]);
    if (before.length === 0 || optionsOf(subject, met).length > 0) continue;
    const labelled = before.flatMap(({ labels, offerings }) =>
      OFFERING_LABELS.has(key) ? offerings.map(offeringLabels) : [labels],
    );
    const values = unique(labelled.flatMap((labels) => own(labels, key) ?? [])).sort();
    const needs = `${askersOf(subject.level, subject.template.pool, requirement)} needs ${formatRequirement(requirement)}`;
    const reason = `${needs}, but its instance types have ${values.length > 0 ? listSome(values, 6) : 'no such label'}`;
    return refusal(code, reason, `Change what the pod asks of ${key}.`, { otherType: true });
  }
  return refusal(code, 'its own requirements match no instance type', 'Widen them.', { otherType: true });
}

function tooLarge(subject: Case, short: Shortage | undefined): Refusal {
  const { size } = subject.level.group;
  const asked = Object.entries(size).filter(([name]) => (short ? name === short.name : name !== 'pods'));
  const needs = `the pod needs ${asked.map(([name, amount]) => `${name} ${formatAmount(name, amount)}`).join(' and ')}`;
  const most =
    short &&
    formatAmount(short.name, short.name === 'memory' ? Math.floor(short.free / MiB) * MiB : short.free);
  const reason = short
    ? `${needs}, but its largest instance type has ${most} free after DaemonSets`
    : `${needs}, and none of its instance types has all that free`;
  const remedy = short && short.free > 0 ? `Request at most ${short.name} ${most}.` : 'Request less.';
  return refusal('TooLarge', reason, remedy, { otherType: true });
}

function unsatisfiableTopology(subject: Case): Refusal | undefined {
  const { cluster, level, template, limits } = subject;
  const code = 'TopologyUnsatisfiable';
  const choices = domainChoicesOf(cluster, level, limits, [template]);
  let allowed = choices;
  for (const need of choices.length > 0 ? level.domainNeeds : []) {
    allowed = allowed.filter((choice) => admitsPod(choice, need));
    if (allowed.length > 0) continue;
    const { key, counts } = need.topology;
    const offered = domainsAmong(choices, key).sort();
    const lack = `${need.text} needs the label ${key}, which its nodes lack`;
    if (offered.length === 0) return refusal(code, lack, 'Give the pool that label.');
    const all = unique([...(need.domains ?? []), ...counts.keys(), ...offered]).sort();
    const counted = all.map((domain) => `${domain}: ${counts.get(domain) ?? 0}`);
    const reason = `${need.text} allows none of its domains (${listSome(offered, 8)}); pods counted are ${listSome(counted, 8)}`;
    return refusal(code, reason, need.remedy);
  }
  const affinity = level.nodeNeeds.find(({ isAffinity }) => isAffinity);
  if (affinity)
    return refusal(code, `${affinity.text} finds no such pod with room beside it`, affinity.remedy);
  const inDomains = allowed.map(
    (choice) =>
      level.alternatives()[choice.alternative]?.and(requirementsFor(choice.domains)) ?? Requirements.NONE,
  );
  return allowed.length < choices.length ? obstacleOf({ ...subject, inDomains }) : undefined;
}

/** The pool could take the pod alone. A limit is blamed only if this plan has used most of it. */
function crowdedOut({ template, limits }: Case): Refusal {
  const others = 'this pod and those planned with it';
  const limit = template.limits.find((each) => limits.leftOf(each) < each.left / 2);
  if (!limit) return refusal('TopologyUnsatisfiable', `the plan found no way to place ${others}`);
  const change = { raise: limit.name, by: Math.ceil(limit.left / 2) };
  return refusal('LimitReached', `${limit.name} leaves too little for ${others}`, 'Raise it.', change);
}

function overLimit(subject: Case, fitting: readonly LaunchOption[]): Refusal {
  const { limits } = subject;
  const excluded = fitting.filter((each) => limits.exceededBy(each));
  const cheapest = lowest(excluded, ({ price }) => price);
  const limit = cheapest && limits.exceededBy(cheapest);
  const overIt = excluded.filter((each) => limits.exceededBy(each) === limit);
  const option = limit && lowest(overIt, (each) => limit.costOf(each));
  if (!option || !limit) return crowdedOut(subject);
  const [left, cost] = [limits.leftOf(limit), limit.costOf(option)];
  const planned = left < limit.left ? ' beside the nodes planned now' : '';
  const reason = `${limit.name} has ${limit.format(Math.max(0, left))} left${planned}, and a ${option.type.name} takes ${limit.format(cost)}`;
  const remedy = `Raise it by ${planned ? 'about' : 'at least'} ${limit.format(cost - left)}.`;
  return refusal('LimitReached', reason, remedy, { raise: limit.name, by: cost - left });
}
