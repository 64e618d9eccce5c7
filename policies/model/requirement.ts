import type { NodeSelectorRequirement } from './kubernetes.js';
import { canonicalLabel } from './labels.js';

/** The values that one node label may have. One type serves every operator, and is closed under `intersect`. */
export interface Requirement {
  readonly key: string;
  /** The allowed values or, with `complement`, the forbidden ones. */
  readonly values: ReadonlySet<string>;
  readonly complement: boolean;
  /** Inclusive integer bounds. Only a complement has them: a list of values is filtered instead. */
  readonly min?: number;
  readonly max?: number;
  /** Whether a node without the label passes. */
  readonly allowsAbsent: boolean;
  readonly minValues?: number;
}

const NO_VALUES: ReadonlySet<string> = new Set();

function toInteger(text: string | undefined): number | undefined {
  return text !== undefined && /^[+-]?\d+$/.test(text) ? Number(text) : undefined;
}

export function requirementOf({ key, operator, values, minValues }: NodeSelectorRequirement): Requirement {
  const nothing = {
    key: canonicalLabel(key),
    values: NO_VALUES,
    complement: false,
    allowsAbsent: false,
    minValues,
  };
  switch (operator) {
    case 'In':
      return { ...nothing, values: new Set(values) };
    case 'NotIn':
      return { ...nothing, values: new Set(values), complement: true, allowsAbsent: true };
    case 'Exists':
      return { ...nothing, complement: true };
    case 'DoesNotExist':
      return { ...nothing, allowsAbsent: true };
    default: {
      const bounds = boundsOf(operator, toInteger(values?.[0]));
      return bounds ? { ...nothing, complement: true, ...bounds } : nothing;
    }
  }
}

function boundsOf(
  operator: string,
  bound: number | undefined,
): { min: number } | { max: number } | undefined {
  if (bound === undefined) return undefined;
  if (operator === 'Gt') return { min: bound + 1 };
  if (operator === 'Gte') return { min: bound };
  if (operator === 'Lt') return { max: bound - 1 };
  return operator === 'Lte' ? { max: bound } : undefined;
}

/** Whether a label with this value, or no such label, meets the requirement. */
export function allows(requirement: Requirement, value: string | undefined): boolean {
  if (value === undefined) return requirement.allowsAbsent;
  if (requirement.values.has(value) === requirement.complement) return false;
  const { min, max } = requirement;
  if (min === undefined && max === undefined) return true;
  const number = Number(value);
  return number >= (min ?? -Infinity) && number <= (max ?? Infinity) && toInteger(value) !== undefined;
}

function tighter(pick: (a: number, b: number) => number, a?: number, b?: number): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : pick(a, b);
}

export function intersect(left: Requirement, right: Requirement): Requirement {
  const shared = {
    key: left.key,
    allowsAbsent: left.allowsAbsent && right.allowsAbsent,
    minValues: tighter(Math.max, left.minValues, right.minValues),
  };
  if (left.complement && right.complement) {
    const values = new Set([...left.values, ...right.values]);
    const bounds = {
      min: tighter(Math.max, left.min, right.min),
      max: tighter(Math.min, left.max, right.max),
    };
    return { ...shared, values, complement: true, ...bounds };
  }
  const [listed, other] = left.complement ? [right, left] : [left, right];
  const values = new Set([...listed.values].filter((value) => allows(other, value)));
  return { ...shared, values, complement: false };
}

/** Like `intersect` from first to last, but each forbidden value is copied once, however many lists there are. */
function intersectAll(all: readonly Requirement[]): Requirement {
  const forbidden = new Set<string>();
  const rest = all.map((requirement) => {
    if (!requirement.complement) return requirement;
    for (const value of requirement.values) forbidden.add(value);
    return { ...requirement, values: NO_VALUES };
  });
  // Bounds first, or each would filter the listed values again.
  const merged = rest.sort((a, b) => Number(b.complement) - Number(a.complement)).reduce(intersect);
  return intersect(merged, { key: merged.key, values: forbidden, complement: true, allowsAbsent: true });
}

/** Narrows `byKey` in place, and gives it back. */
export function intersectByKey(
  byKey: Map<string, Requirement>,
  more: Iterable<Requirement>,
): Map<string, Requirement> {
  let repeated: Map<string, Requirement[]> | undefined;
  for (const requirement of more) {
    const { key } = requirement;
    const present = byKey.get(key);
    if (!present) byKey.set(key, requirement);
    else if (!repeated?.get(key)?.push(requirement))
      (repeated ??= new Map<string, Requirement[]>()).set(key, [present, requirement]);
  }
  for (const [key, all] of repeated ?? [])
    byKey.set(key, all.length > 2 ? intersectAll(all) : all.reduce(intersect));
  return byKey;
}

/** A value that meets the requirement, for a custom label that a node must be given. */
export function someValue(requirement: Requirement): string | undefined {
  const { values, complement, min, max } = requirement;
  if (!complement) return [...values].sort()[0];
  const first = min ?? Math.min(0, (max ?? Infinity) - values.size);
  for (let offset = 0; offset <= values.size; offset++) {
    if (allows(requirement, String(first + offset))) return String(first + offset);
  }
  return undefined;
}

export function isSatisfiable(requirement: Requirement): boolean {
  if (requirement.allowsAbsent) return true;
  return requirement.complement ? someValue(requirement) !== undefined : requirement.values.size > 0;
}

/** The same requirement in Kubernetes' form, which takes several entries for a range. */
export function toSelectors(requirement: Requirement): NodeSelectorRequirement[] {
  const { key, complement, allowsAbsent, min, max, minValues } = requirement;
  const values = [...requirement.values].sort();
  const entry = (
    operator: NodeSelectorRequirement['operator'],
    listed?: string[],
  ): NodeSelectorRequirement => ({
    key,
    operator,
    ...(listed && { values: listed }),
    ...(minValues !== undefined && { minValues }),
  });
  if (!complement) return [allowsAbsent ? entry('DoesNotExist') : entry('In', values)];

  const entries = values.length > 0 || allowsAbsent ? [entry('NotIn', values)] : [];
  // Gt and Lt are understood by every version of Karpenter's CRDs, which refuse a negative bound.
  if (min !== undefined) entries.push(min === 0 ? entry('Gte', ['0']) : entry('Gt', [String(min - 1)]));
  if (max !== undefined) entries.push(entry('Lt', [String(max + 1)]));
  if (!allowsAbsent && min === undefined && max === undefined) entries.push(entry('Exists'));
  return entries;
}

export function formatSelector({ key, operator, values }: NodeSelectorRequirement): string {
  if (operator === 'In' || operator === 'NotIn') return `${key} ${operator} [${(values ?? []).join(', ')}]`;
  return [key, operator, ...(values ?? [])].join(' ');
}

export function formatRequirement(requirement: Requirement): string {
  return toSelectors(requirement).map(formatSelector).join(' and ');
}
