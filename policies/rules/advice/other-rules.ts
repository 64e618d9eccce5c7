// What the other rules in force would say to a piece of advice.
import { exceptionMatches, matchesNamespace, matchesObject, type Target } from '../../engine/match.js';
import {
  type ActiveRule,
  type RuleContext,
  isAmong,
  type Violation,
  type Workload,
} from '../../engine/rule.js';
import type { NodePool } from '../../model/karpenter.js';
import type { KubeObject, Taint } from '../../model/kubernetes.js';
import { nameOf } from '../../model/objects.js';
import { blockingTaint, formatTaint, matchesTaint, type TaintPattern } from '../../model/taints.js';
import { quote } from '../../model/wording.js';
import { type AllowedNamespaces, isAllowedNamespace } from '../allowed-namespaces.js';

export interface GateParams extends AllowedNamespaces {
  taints: TaintPattern[];
  allowDaemonSets?: boolean;
}

export type GateRule = ActiveRule & { params: GateParams };

/** Whether the rule is sure to apply to the object. */
function appliesTo(rule: ActiveRule, object: KubeObject, { facts, now }: RuleContext): boolean {
  const { namespace, labels } = object.metadata;
  const target: Target = {
    namespace,
    labels,
    identities: [{ kind: object.kind ?? '', name: nameOf(object) }],
  };
  return (
    namespace !== 'kube-system' &&
    rule.matches.every(
      (it) => matchesObject(it, target) && matchesNamespace(it, namespace, facts) === true,
    ) &&
    rule.exceptions.every((it) => now >= it.expiresAt || exceptionMatches(it.match, target, facts) === false)
  );
}

export function tolerationGates(context: RuleContext): GateRule[] {
  return context.rules.filter((rule): rule is GateRule => rule.type === 'tolerationGate');
}

export function gatesOn(taint: Taint, context: RuleContext): GateRule[] {
  return tolerationGates(context).filter(({ params }) => params.taints.some((it) => matchesTaint(it, taint)));
}

export function keepsOut(gate: GateRule, workload: KubeObject, context: RuleContext): boolean {
  if (workload.kind === 'DaemonSet' && gate.params.allowDaemonSets) return false;
  const isAllowed = isAllowedNamespace(workload.metadata.namespace ?? '', gate.params, context.facts);
  return isAllowed === false && appliesTo(gate, workload, context);
}

/** Says which toleration is no way into a pool, since a gate would refuse it. */
export function gateNote(
  { object, pod }: Workload,
  pools: readonly NodePool[],
  context: RuleContext,
): string {
  for (const pool of pools) {
    const taint = blockingTaint(pool.spec.template.spec.taints, pod.spec.tolerations);
    const gate = taint && gatesOn(taint, context).find((it) => keepsOut(it, object, context));
    if (taint && gate) return ` Rule ${quote(gate.name)} forbids it to tolerate ${formatTaint(taint)}.`;
  }
  return '';
}

/** The name of a rule, enforced or as strict as the one that asks, under which the changed pool is worse. */
export function ruleBrokenBy(pool: NodePool, changed: NodePool, context: RuleContext): string | undefined {
  return context.rules.find((rule) => {
    const counts = rule.mode === 'Enforce' || rule.mode === context.mode;
    if (!counts || !rule.definition.checkNodePool || !appliesTo(rule, pool, context)) return false;
    const after = faultsOf(changed, rule, context);
    const before = after.length > 0 ? faultsOf(pool, rule, context) : [];
    return !after.every(isAmong(before));
  })?.name;
}

/** With no rules in its context, a rule does not try out its own advice in turn. */
function faultsOf(pool: NodePool, rule: ActiveRule, context: RuleContext): Violation[] {
  const binds = (other: KubeObject): boolean => appliesTo(rule, other, context);
  const found = rule.definition.checkNodePool?.(pool, rule.params, { ...context, rules: [], binds }) ?? [];
  return found.filter(({ unknown, treat }) => !unknown && treat !== 'warn');
}
