// A change to a pool, both applied and put into words, so that what is counted is what is advised.
import type { NodePool } from '../../model/karpenter.js';
import type { NodeSelectorRequirement, Taint } from '../../model/kubernetes.js';
import { canonicalLabel } from '../../model/labels.js';
import { formatSelector } from '../../model/requirement.js';
import { isSameTaint } from '../../model/taints.js';
import { quote } from '../../model/wording.js';

export interface RequirementEdit {
  /** Labels whose requirements and template labels go. */
  remove?: readonly string[];
  add?: readonly NodeSelectorRequirement[];
}

export function edited(pool: NodePool, { remove = [], add = [] }: RequirementEdit): NodePool {
  const { metadata, spec } = pool.spec.template;
  const stays = (key: string): boolean => !remove.includes(canonicalLabel(key));
  const labels = Object.fromEntries(Object.entries(metadata?.labels ?? {}).filter(([key]) => stays(key)));
  const requirements = [...(spec.requirements ?? []).filter(({ key }) => stays(key)), ...add];
  const template = { metadata: { ...metadata, labels }, spec: { ...spec, requirements } };
  return { ...pool, spec: { ...pool.spec, template } };
}

/** A taint replaces one with the same key and effect, since a node cannot have both. */
export function tainted(pool: NodePool, taint: Taint): NodePool {
  const { template } = pool.spec;
  const taints = [...(template.spec.taints ?? []).filter((other) => !isSameTaint(other, taint)), taint];
  return { ...pool, spec: { ...pool.spec, template: { ...template, spec: { ...template.spec, taints } } } };
}

/** A lone value is quoted: in a denial, one word in brackets is the name of a rule. */
export function spell(selector: NodeSelectorRequirement): string {
  const { operator, values = [] } = selector;
  const isLone = values.length === 1 && (operator === 'In' || operator === 'NotIn');
  return formatSelector(isLone ? { ...selector, values: values.map(quote) } : selector);
}

/** Words the edit as an instruction, with no full stop. It names keys as the pool writes them, which may be by an alias. */
export function describeEdit(pool: NodePool, { remove = [], add = [] }: RequirementEdit): string {
  const { metadata, spec } = pool.spec.template;
  const going = (keys: string[]): string[] =>
    [...new Set(keys)].filter((key) => remove.includes(canonicalLabel(key)));
  const removed = [
    ...going((spec.requirements ?? []).map(({ key }) => key)).map((key) => `the requirement on ${key}`),
    ...going(Object.keys(metadata?.labels ?? {})).map((key) => `the template label ${key}`),
  ].join(' and ');
  const added = add.map(spell).join(' and ');
  if (!removed) return `Add ${added}`;
  return added ? `Remove ${removed}. Use ${added} instead` : `Remove ${removed}`;
}
