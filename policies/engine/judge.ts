import type { KubeObject, Pod } from '../model/kubernetes.js';
import { isDeleting } from '../model/objects.js';
import { quote } from '../model/wording.js';
import { type Sides, violationsOf } from './checks.js';
import { type FactKind, type Facts, UNKNOWN } from './facts.js';
import { isKind, POD } from './kinds.js';
import { autoscalerOf } from './lookups.js';
import { type Change, mutate } from './mutate.js';
import { unknownDefaults } from './pod-defaults.js';
import { type ActiveRule, binds, type World } from './policy-set.js';
import {
  isFromKubernetes,
  isFromServiceAccount,
  isFromTrustedOperator,
  isOwnedByTrustedOperator,
  recreationOf,
} from './requesters.js';
import type { Finding, Request, Violation } from './rule.js';
import { withServerDefaults } from './server-defaults.js';
import { type Subject, subjectOf } from './subjects.js';

export interface Verdict {
  /** False where any finding's action is `deny`. */
  allowed: boolean;
  findings: Finding[];
  /** Verdicts that lacked a fact. They admit. */
  unknown: Finding[];
  /** What mutation will give a template's pods. They are no fault. */
  notices: Finding[];
}

/** Where an object is met: on its way in, in a file, or already in the cluster. */
type Setting = 'admission' | 'file' | 'cluster';

/** Judges an admission request, whose object has been through mutation. */
export function judge(request: Request, world: World): Verdict {
  return evaluate(request, world, 'admission');
}

/** Judges an object from a file as the webhook would: after the API server's defaults and the mutations. */
export function review(
  written: KubeObject,
  world: World,
): Verdict & { before: KubeObject; after: KubeObject; changes: Change[] } {
  const before = withServerDefaults(written, world.facts);
  const { object: after, changes } = mutate({ operation: 'CREATE', object: before }, world);
  return { ...evaluate({ operation: 'CREATE', object: after }, world, 'file'), before, after, changes };
}

/** Judges an object that is already in the cluster, as it stands. `deny` means that making it again would be refused. */
export function audit(stored: KubeObject, world: World): Verdict {
  return evaluate(recreationOf(stored), world, 'cluster');
}

function evaluate(request: Request, world: World, setting: Setting): Verdict {
  const verdict: Verdict = { allowed: true, findings: [], unknown: [], notices: [] };
  const { object, oldObject } = request;
  const existing = setting === 'cluster' ? object : oldObject;
  if (existing && isDeleting(existing)) return verdict;
  const rules = world.policies.judging(object, world.facts);
  if (rules.length === 0) return verdict;

  const sides = sidesOf(request, world, setting);
  let hasOldViolation = false;
  for (const rule of rules) {
    const found = findViolations(rule, sides, world, setting);
    if (found.length === 0) continue;
    const before = sides.old
      ? magnitudesOf(violationsOf(rule, { subject: sides.old() }, world, true))
      : NOTHING_BEFORE;
    const isSpared = isNeverDenied(request, rule, world.facts, setting);
    for (const violation of found) {
      const isOld = (violation.magnitude ?? 0) <= (before.get(violation.key ?? violation.path) ?? NaN);
      hasOldViolation ||= isOld && !violation.unknown;
      const finding = findingOf(rule, violation, isSpared ? 'record' : actionFor(rule, violation, isOld));
      (violation.unknown ? verdict.unknown : verdict.findings).push(finding);
    }
  }
  if (hasOldViolation && isScaleDown(sides)) {
    for (const finding of verdict.findings) if (finding.action === 'deny') finding.action = 'warn';
  }
  verdict.allowed = verdict.findings.every(({ action }) => action !== 'deny');
  verdict.notices = noticesFor(sides.subject);
  return verdict;
}

function sidesOf(request: Request, world: World, setting: Setting): Sides {
  const isPodInFile = setting === 'file' && isKind(request.object, POD);
  const subject = subjectOf(
    request,
    world,
    isPodInFile ? unknownDefaults(request.object as Pod, world.facts) : {},
  );
  const { oldObject } = request;
  if (request.operation !== 'UPDATE' || !oldObject) return { subject };
  let old: Subject | undefined;
  const creation: Request = { operation: 'CREATE', object: oldObject, userInfo: request.userInfo };
  return { subject, old: () => (old ??= subjectOf(creation, world)) };
}

/** Most objects break no rule, so exceptions are looked at only after the check. */
function findViolations(rule: ActiveRule, sides: Sides, world: World, setting: Setting): Violation[] {
  const found = violationsOf(rule, sides, world, setting === 'admission');
  if (found.length === 0) return found;
  const { target } = sides.subject;
  const isBound = binds(rule, target, world.facts, world.now);
  if (isBound !== UNKNOWN) return isBound ? found : [];
  const doubt = `whether the rule applies depends on the labels of namespace ${quote(target.namespace ?? '')}, which was not found`;
  return found.map((violation) => ({
    ...violation,
    message: `${violation.message}; ${doubt}`,
    unknown: true,
  }));
}

const NOTHING_BEFORE: ReadonlyMap<string, number> = new Map();

function magnitudesOf(violations: Violation[]): Map<string, number> {
  const magnitudes = new Map<string, number>();
  for (const { key, path, magnitude = 0, unknown } of violations) {
    if (!unknown) magnitudes.set(key ?? path, Math.max(magnitude, magnitudes.get(key ?? path) ?? -Infinity));
  }
  return magnitudes;
}

function isNeverDenied(request: Request, rule: ActiveRule, facts: Facts, setting: Setting): boolean {
  if (isFromKubernetes(request) || isFromTrustedOperator(request, rule)) return true;
  if (setting === 'cluster') return isOwnedByTrustedOperator(request.object, rule);
  // Autoscalers such as KEDA scale under their own account, beside the HPA that they make.
  return (
    request.subResource === 'scale' && isFromServiceAccount(request) && !!autoscalerOf(request.object, facts)
  );
}

function actionFor({ mode }: ActiveRule, { treat, unknown }: Violation, isOld: boolean): Finding['action'] {
  if (mode === 'Audit') return 'record';
  if (mode === 'Warn' || unknown) return 'warn';
  return treat ?? (isOld ? 'warn' : 'deny');
}

/** Whether the pods stay as they are and only become fewer. On an old violator, that always passes. */
function isScaleDown({ subject, old }: Sides): boolean {
  const [now, before] = [subject.workload, old?.().workload];
  if (now?.replicas === undefined || before?.replicas === undefined) return false;
  return now.replicas < before.replicas && JSON.stringify(now.pod) === JSON.stringify(before.pod);
}

function findingOf(rule: ActiveRule, { path, message, fix }: Violation, action: Finding['action']): Finding {
  const { policy, name, type, mode } = rule;
  return { policy, rule: name, type, mode, action, path, message, ...(fix && { fix }) };
}

function noticesFor({ request, workload, podChanges }: Subject): Finding[] {
  const action = isFromKubernetes(request) ? 'record' : 'warn';
  const path = `${workload?.podPath}spec`;
  return podChanges.map(({ fields, ...source }) => {
    return { ...source, mode: 'Enforce', action, path, message: `its pods will get ${fields.join(', ')}` };
  });
}

export interface FactQuery {
  kind: FactKind;
  /** For one cluster-scoped object. Otherwise the query was a list. */
  name?: string;
  namespace?: string;
}

/** The facts that a verdict rests on, so that the webhook can read them afresh before it denies. */
export function factsBehind(
  request: Request,
  world: World,
  decide: (request: Request, world: World) => unknown = judge,
): FactQuery[] {
  const queries = new Map<string, FactQuery>();
  const note = (query: FactQuery): void => void queries.set(JSON.stringify(query), query);
  const facts: Facts = {
    get: (kind, name) => (note({ kind, name }), world.facts.get(kind, name)),
    list: (kind, namespace) => (note({ kind, namespace }), world.facts.list(kind, namespace)),
    liveMarket: () => world.facts.liveMarket(),
  };
  decide(request, { ...world, facts });
  return [...queries.values()];
}
