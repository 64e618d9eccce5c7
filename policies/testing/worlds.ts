import { compilePolicy } from '../engine/compile.js';
import { FactIndex } from '../engine/fact-index.js';
import { review } from '../engine/judge.js';
import { PolicySet } from '../engine/policy-set.js';
import { formatProblems } from '../engine/problems.js';

export const NOW = Date.parse('2027-01-01T00:00:00Z');

/** An enforced policy named `test`. Each rule is named `rule` unless it has a name. */
export function policyOf(rules, spec = {}, status = undefined) {
  const named = [rules].flat().map((rule) => ({ name: 'rule', ...rule }));
  return {
    apiVersion: 'banister.dev/v1',
    kind: 'GuardrailPolicy',
    metadata: { name: 'test' },
    spec: { mode: 'Enforce', rules: named, ...spec },
    ...(status && { status }),
  };
}

export function problemsOf(rules, spec = {}) {
  return formatProblems(compilePolicy(policyOf(rules, spec)).problems);
}

/** Takes a policy, or the rules of one, and the objects that are the facts and the exceptions. */
export function worldOf(policyOrRules, objects = [], now = NOW) {
  const policy = policyOrRules.kind ? policyOrRules : policyOf(policyOrRules);
  const { problems } = compilePolicy(policy);
  if (problems.length > 0) throw new Error(formatProblems(problems).join('\n'));
  const exceptions = objects.filter(({ kind }) => kind === 'GuardrailException');
  return { policies: PolicySet.of([policy], exceptions), facts: FactIndex.of(objects), now };
}

/** What `banister check` says of an object, among others. */
export function checked(policyOrRules, object, others = []) {
  return review(object, worldOf(policyOrRules, [object, ...others]));
}
