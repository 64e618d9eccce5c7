// Says why one pool cannot take a pod, by applying the pod's needs one at a time until nothing is left.
import { offeringLabels, optionsFor } from '../../../policies/model/catalog/catalog.js';
import { isCloudLabel, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { own } from '../../../policies/model/objects.js';
import { conflictWithPool, isStaticPool } from '../../../policies/model/pools.js';
import { formatRequirement, type Requirement } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { amountOf, formatAmount, MiB } from '../../../policies/model/resources.js';
import { formatTaint } from '../../../policies/model/taints.js';
import { count, formatDollars, listSome } from '../../../policies/model/wording.js';
import { collect, lowest, unique } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import { Room } from '../state/room.js';
import type { NodePoolLimits } from '../supply/allowance.js';
import type { NodeClaimTemplate } from '../supply/node-claim-template.js';
import { type Shape, valuesOf } from '../supply/shape.js';
import type { Stage } from './demand.js';
import { brokenAlone, headroomAt, openingsOf } from './openings.js';

/** In the order in which they are checked. */
const CODES = [
  'PoolUnavailable',
  'UntoleratedTaint',
  'IncompatibleRequirements',
  'NoCapacity',
  'TooLarge',
  'NodeConflict',
  'TooFewInstanceTypes',
  'TopologyUnsatisfiable',
  'LimitReached',
] as const;

export interface Verdict {
  code: (typeof CODES)[number];
  /** How far the pool got. */
  depth: number;
  reason: string;
  remedy?: string;
}

function verdict(code: Verdict['code'], reason: string, remedy?: string): Verdict {
  return { code, depth: CODES.indexOf(code), reason, remedy };
}

interface Case {
  cluster: Cluster;
  stage: Stage;
  pool: NodeClaimTemplate;
  ledger: NodePoolLimits;
}

export function diagnose(
  cluster: Cluster,
  stage: Stage,
  pool: NodeClaimTemplate | string,
  ledger: NodePoolLimits,
): Verdict {
  if (typeof pool === 'string') return verdict('PoolUnavailable', pool);
  for (const need of stage.needs) {
    const taint = need.kind === 'taints' ? need.refused(pool.taints) : undefined;
    if (taint)
      return verdict('UntoleratedTaint', `${need.text} its taint ${formatTaint(taint)}`, need.remedy);
  }
  const verdicts = stage
    .alternatives()
    .map((wanted) => diagnoseLabels({ cluster, stage, pool, ledger }, wanted));
  return (
    lowest(verdicts, ({ depth }) => -depth) ??
    verdict('IncompatibleRequirements', 'no node can match the pod')
  );
}

function shapesFor({ cluster, pool }: Case, wanted: Requirements): Shape[] {
  const { shapes, zones } = cluster.supply.scopeOf(wanted, [pool]);
  return shapes.list.filter((shape) => (shape.zones & zones) !== 0);
}

function diagnoseLabels(subject: Case, wanted: Requirements): Verdict {
  const { pool } = subject;
  const contradiction = wanted.contradiction();
  if (contradiction) {
    const reason = `no value of ${contradiction.key} suits ${askersOf(subject, contradiction)}`;
    return verdict('IncompatibleRequirements', reason, `Change what the pod asks of ${contradiction.key}.`);
  }
  const conflict = conflictWithPool(pool.requirements, wanted);
  if (conflict) return conflictVerdict(subject, conflict);
  const shapes = shapesFor(subject, wanted);
  return shapes.length > 0 ? diagnoseShapes(subject, wanted, shapes) : nothingOffered(subject, wanted);
}

/** The pod itself, or those of its volumes, that ask something of this label. */
function askersOf({ stage }: Case, { key }: Requirement): string {
  const askers = stage.needs.filter(
    (need) => need.kind === 'labels' && need.anyOf.some((each) => each.get(key)),
  );
  return askers.map(({ text }) => text).join(' and ');
}

function conflictVerdict(subject: Case, conflict: Requirement): Verdict {
  const offered = subject.pool.requirements.get(conflict.key);
  const needed = formatRequirement(conflict);
  const has = offered ? `requires ${formatRequirement(offered)}` : 'does not set that label';
  const remedy = offered
    ? `Widen the pool's requirement on ${conflict.key} to allow ${needed}.`
    : `Give the pool a label that meets ${needed}.`;
  return verdict(
    'IncompatibleRequirements',
    `${askersOf(subject, conflict)} needs ${needed}, but the pool ${has}`,
    remedy,
  );
}

function nothingOffered(subject: Case, wanted: Requirements): Verdict {
  const { pool } = subject;
  const prices = optionsFor(pool.catalog, pool.requirements.and(wanted)).flatMap(
    ({ offerings }) => offerings,
  );
  const cheapest = lowest(prices, ({ price }) => price)?.price;
  if (cheapest !== undefined && cheapest > pool.maxNodePrice) {
    const reason = `its cheapest match costs ${formatDollars(cheapest)} an hour, over policy's cap of ${formatDollars(pool.maxNodePrice)}`;
    return verdict('LimitReached', reason, `Raise the cap to ${formatDollars(cheapest)}.`);
  }
  if (cheapest !== undefined) {
    const reason = `its ${count(prices.length, 'matching offering')} lately had no capacity`;
    return verdict(
      'NoCapacity',
      reason,
      'Wait a few minutes, or allow more instance types, zones or capacity types.',
    );
  }
  let met = Requirements.NONE;
  for (const requirement of wanted.filter(({ key }) => isCloudLabel(key))) {
    const before = shapesFor(subject, met);
    met = met.and([requirement]);
    if (before.length === 0 || shapesFor(subject, met).length > 0) continue;
    const values = unique(collect(before, (shape) => ownValuesOf(shape, requirement.key))).sort();
    const needs = `${askersOf(subject, requirement)} needs ${formatRequirement(requirement)}`;
    const reason = `${needs}, but its instance types have ${values.length > 0 ? listSome(values, 6) : 'no such label'}`;
    return verdict(
      'IncompatibleRequirements',
      reason,
      `Widen the pool, or change what the pod asks of ${requirement.key}.`,
    );
  }
  return verdict(
    'IncompatibleRequirements',
    'its own requirements match no instance type',
    'Widen its requirements.',
  );
}

function ownValuesOf({ type, offerings }: Shape, key: string): string[] {
  const labelled = OFFERING_LABELS.has(key) ? offerings.map(offeringLabels) : [type.labels];
  return labelled.flatMap((labels) => own(labels, key) ?? []);
}

function diagnoseShapes(subject: Case, wanted: Requirements, shapes: Shape[]): Verdict {
  const { stage, pool, ledger } = subject;
  const fitting = shapes.filter(({ room }) => room.fit(stage.podClass.size) > 0);
  const [first] = fitting;
  if (!first) return tooLarge(subject, wanted, shapes);
  if (isStaticPool(pool.pool)) return staticVerdict(subject, fitting, first);
  const broken = brokenAlone(stage, stage.firmRules, first);
  if (broken && fitting.every((shape) => brokenAlone(stage, stage.firmRules, shape))) {
    return verdict(
      'NodeConflict',
      `a new node with its DaemonSet pods already breaks ${broken.text}`,
      broken.remedy,
    );
  }
  const affordable = fitting.filter((shape) => !ledger.exceededBy(shape));
  for (const { key, least } of pool.floors.filter(({ isSoft }) => !isSoft)) {
    const valuesIn = (some: Shape[]): number => new Set(some.flatMap((shape) => valuesOf(shape, key))).size;
    if (valuesIn(fitting) < least) {
      const reason = `minValues asks for ${least} values of ${key}, but the types that suit the pod have ${valuesIn(fitting)}`;
      return verdict('TooFewInstanceTypes', reason, `Lower minValues to ${valuesIn(fitting)}.`);
    }
    if (valuesIn(affordable) < least) return overLimit(subject, fitting);
  }
  if (affordable.length === 0) return overLimit(subject, fitting);
  return topologyVerdict(subject) ?? overLimit(subject, fitting);
}

/** A static pool launches its cheapest type, so more replicas help only if that one suits the pod. */
function staticVerdict(subject: Case, fitting: Shape[], example: Shape): Verdict {
  const next = shapesFor(subject, Requirements.NONE).find(({ room }) => room.pods > 0);
  const remedy =
    next && !fitting.includes(next)
      ? `Its new nodes are ${next.type.name}, which does not suit the pod: require a type such as ${example.type.name}.`
      : 'Raise its spec.replicas.';
  const reason = 'it is static, and none of its nodes can take the pod';
  return { ...verdict('PoolUnavailable', reason, remedy), depth: CODES.indexOf('TooLarge') };
}

function tooLarge({ stage, pool }: Case, wanted: Requirements, shapes: Shape[]): Verdict {
  const { requests, size } = stage.podClass;
  const mostOf = (name: string): number => Math.max(0, ...shapes.map(({ room }) => room.amountOf(name)));
  const short = Object.keys(requests).find((name) => amountOf(requests, name) > mostOf(name));
  const asked = Object.keys(requests).filter((name) => (short ? name === short : name !== 'pods'));
  const needs = `the pod needs ${asked.map((name) => `${name} ${formatAmount(name, amountOf(requests, name))}`).join(' and ')}`;
  const most =
    short && formatAmount(short, short === 'memory' ? Math.floor(mostOf(short) / MiB) * MiB : mostOf(short));
  const reason = short
    ? `${needs}, but its largest instance type has ${most} free after DaemonSets`
    : `${needs}, and none of its instance types has all that free`;
  const [{ daemons }] = shapes as [Shape];
  const holds = ({ type }: { type: Shape['type'] }): boolean => {
    const room = Room.of(type.allocatable);
    for (const daemon of daemons) room.take(daemon.size, 1);
    return room.fit(size) > 0;
  };
  const elsewhere = lowest(
    optionsFor(pool.catalog, wanted).filter(holds),
    ({ offerings }) => offerings[0]?.price ?? 0,
  );
  if (elsewhere)
    return verdict('TooLarge', reason, `Let the pool launch ${elsewhere.type.name}, or request less.`);
  if (short === 'ephemeral-storage')
    return verdict('TooLarge', reason, 'Give the node class a larger volume, or request less.');
  return verdict(
    'TooLarge',
    reason,
    short && mostOf(short) > 0 ? `Request at most ${short} ${most}.` : undefined,
  );
}

function topologyVerdict({ cluster, stage, pool, ledger }: Case): Verdict | undefined {
  const openings = openingsOf(cluster, stage, ledger, [pool]);
  let allowed = openings;
  for (const rule of stage.domainRules) {
    allowed = allowed.filter((opening) => headroomAt(opening, rule, stage) > 0);
    if (allowed.length > 0) continue;
    const { key, counts } = rule.tally;
    const offered = unique(openings.flatMap(({ site }) => site.domains.get(key) ?? [])).sort();
    if (offered.length === 0) {
      return verdict(
        'TopologyUnsatisfiable',
        `${rule.text} needs the label ${key}, which its nodes lack`,
        `Give the pool that label.`,
      );
    }
    const all = unique([...(rule.domains ?? []), ...counts.keys(), ...offered]).sort();
    const tallied = listSome(
      all.map((domain) => `${domain}: ${counts.get(domain) ?? 0}`),
      8,
    );
    const reason = `${rule.text} allows none of its domains (${listSome(offered, 8)}); pods counted are ${tallied}`;
    return verdict('TopologyUnsatisfiable', reason, rule.remedy);
  }
  const lonely = stage.nodeRules.find(({ wantsCompany }) => wantsCompany);
  return (
    lonely &&
    verdict('TopologyUnsatisfiable', `${lonely.text} finds no such pod with room beside it`, lonely.remedy)
  );
}

function overLimit({ ledger }: Case, fitting: Shape[]): Verdict {
  const excesses = fitting.flatMap((shape) => {
    const allowance = ledger.exceededBy(shape);
    return allowance ? [{ shape, allowance, cost: allowance.costOf(shape) }] : [];
  });
  const nearest = lowest(excesses, ({ shape }) => shape.price);
  if (!nearest)
    return verdict(
      'LimitReached',
      'its limits leave too little for this pod and those planned with it',
      'Raise its limits.',
    );
  const { shape, allowance, cost } = nearest;
  const left = ledger.leftOf(allowance);
  const reason = `${allowance.name} has ${allowance.format(Math.max(0, left))} left, and a ${shape.type.name} takes ${allowance.format(cost)}`;
  return verdict('LimitReached', reason, `Raise it by at least ${allowance.format(cost - left)}.`);
}
