import type { Labels, LabelSelector } from './kubernetes.js';
import { memoize } from './memo.js';
import { own } from './objects.js';
import { allows, intersectByKey, type Requirement, requirementOf } from './requirement.js';
import { append, lowest } from './collections.js';
import { TokenIndex, type TokenNeeds } from './token-index.js';
import { quote } from './wording.js';

/** As in Kubernetes: `{}` matches everything, and no selector matches nothing. */
export function selects(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  if (selector == null) return false;
  if (isLarge(selector)) return largeSelects(selector, labels);
  for (const key in selector.matchLabels) {
    if (own(labels, key) !== selector.matchLabels[key]) return false;
  }
  for (const { key, operator, values } of selector.matchExpressions ?? []) {
    if (!expressionHolds(operator, values ?? [], own(labels, key))) return false;
  }
  return true;
}

function expressionHolds(operator: string, values: string[], value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    default:
      return false;
  }
}

const MOST_IN_SMALL = 32;
const largeSelectors = new WeakSet<LabelSelector>();

function isLarge(selector: LabelSelector): boolean {
  if (largeSelectors.has(selector)) return true;
  let size = selector.matchLabels ? Object.keys(selector.matchLabels).length : 0;
  for (const { values } of selector.matchExpressions ?? []) size += 1 + (values?.length ?? 0);
  if (size > MOST_IN_SMALL) largeSelectors.add(selector);
  return size > MOST_IN_SMALL;
}

const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

const compiled = memoize(({ matchLabels, matchExpressions }: LabelSelector) => {
  const requirement = (key: string, written: string, values: string[] | undefined): Requirement => {
    const operator = SET_OPERATORS.find((known) => known === written);
    // The key stays as it is written: only a node's labels have aliases.
    return { ...requirementOf(operator ? { key, operator, values } : { key, operator: 'In' }), key };
  };
  const byKey = intersectByKey(new Map(), [
    ...Object.entries(matchLabels ?? {}).map(([key, value]) => requirement(key, 'In', [value])),
    ...(matchExpressions ?? []).map(({ key, operator, values }) => requirement(key, operator, values)),
  ]);
  return { byKey, neededKeys: [...byKey.values()].filter(({ allowsAbsent }) => !allowsAbsent).length };
});

/** Goes through the labels, so that one huge selector does not make every workload in its namespace dear. */
function largeSelects(selector: LabelSelector, labels: Labels | undefined): boolean {
  const { byKey, neededKeys } = compiled(selector);
  let found = 0;
  for (const key in labels) {
    const requirement = byKey.get(key);
    if (!requirement) continue;
    if (!allows(requirement, labels[key])) return false;
    if (!requirement.allowsAbsent) found++;
  }
  return found === neededKeys;
}

export function selectorKeys(selector: LabelSelector): string[] {
  return [
    ...Object.keys(selector.matchLabels ?? {}),
    ...(selector.matchExpressions ?? []).map(({ key }) => key),
  ];
}

export function labelPairs(labels: Labels | undefined): string[] {
  return Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
}

/** Each label as `key=value`, and as its key alone. */
export function labelTokens(labels: Labels | undefined): string[] {
  const tokens: string[] = [];
  for (const key in labels) tokens.push(`${key}=${labels[key]}`, key);
  return tokens;
}

/** What a selector asks of `labelTokens`. */
export function selectorNeeds({ matchLabels, matchExpressions }: LabelSelector): Required<TokenNeeds> {
  const anyOf = labelPairs(matchLabels).map((pair) => [pair]);
  const noneOf: string[] = [];
  for (const { key, operator, values } of matchExpressions ?? []) {
    const isListed = operator === 'In' || operator === 'NotIn';
    const tokens = isListed ? [...new Set(values)].map((value) => `${key}=${value}`) : [key];
    if (operator === 'In' || operator === 'Exists') anyOf.push(tokens);
    else for (const token of tokens) noneOf.push(token);
  }
  return { anyOf, noneOf };
}

/** Finds which of many selectors match a set of labels, without trying each. */
export class SelectorIndex<Item> {
  private readonly index: TokenIndex<Item>;

  constructor(
    items: Iterable<Item>,
    private readonly selectorOf: (item: Item) => LabelSelector | undefined,
  ) {
    this.index = new TokenIndex(items, (item) => {
      const selector = selectorOf(item);
      return selector == null ? { anyOf: [[]] } : selectorNeeds(selector);
    });
  }

  selecting(labels: Labels | undefined): Item[] {
    const found: Item[] = [];
    for (const group of this.index.candidates(labelTokens(labels))) {
      for (const item of group) if (selects(this.selectorOf(item), labels)) found.push(item);
    }
    return found;
  }
}

/** Finds which of many labelled items a selector matches, without trying each. */
export class LabelIndex<Item> {
  private readonly byToken = new Map<string, Item[]>();
  private readonly byMissingToken = new Map<string, Item[]>();

  constructor(
    private readonly items: readonly Item[],
    private readonly labelsOf: (item: Item) => Labels | undefined,
  ) {
    for (const item of items) {
      for (const token of labelTokens(labelsOf(item))) append(this.byToken, token, item);
    }
  }

  selectedBy(selector: LabelSelector | undefined): Item[] {
    if (selector == null) return [];
    return this.candidates(selectorNeeds(selector)).filter((item) => selects(selector, this.labelsOf(item)));
  }

  /** The fewest items that any one term leaves. */
  private candidates({ anyOf, noneOf }: Required<TokenNeeds>): readonly Item[] {
    const having = (tokens: string[]): number =>
      tokens.reduce((sum, token) => sum + (this.byToken.get(token)?.length ?? 0), 0);
    const lacking = (token: string): number => this.items.length - having([token]);
    const [needed, forbidden] = [lowest(anyOf, having), lowest(noneOf, lacking)];
    const fewest = Math.min(needed ? having(needed) : Infinity, this.items.length / 2);
    if (forbidden !== undefined && lacking(forbidden) < fewest) return this.without(forbidden);
    return needed?.flatMap((token) => this.byToken.get(token) ?? []) ?? this.items;
  }

  private without(token: string): Item[] {
    let found = this.byMissingToken.get(token);
    if (!found) {
      const having = new Set(this.byToken.get(token));
      this.byMissingToken.set(token, (found = this.items.filter((item) => !having.has(item))));
    }
    return found;
  }
}

/** YAML reads these as booleans, numbers or nothing. So it may any text that does not start with a letter. */
const NOT_TEXT = /^(y|n|yes|no|on|off|true|false|null|e-?\d+)$/i;

function scalar(text: string): string {
  return /^[a-z][\w./-]*$/i.test(text) && !NOT_TEXT.test(text) ? text : quote(text);
}

/** One line of YAML that can be pasted: `{matchLabels: {app: api}}`. */
export function formatLabelSelector({ matchLabels, matchExpressions }: LabelSelector): string {
  const labels = Object.entries(matchLabels ?? {}).map(([key, value]) => `${scalar(key)}: ${scalar(value)}`);
  // Values are quoted, since a bare `[api]` would read as the name of a rule.
  const expressions = (matchExpressions ?? []).map(
    ({ key, operator, values }) =>
      `{key: ${scalar(key)}, operator: ${scalar(operator)}${values?.length ? `, values: [${values.map(quote).join(', ')}]` : ''}}`,
  );
  const parts = [
    ...(labels.length > 0 ? [`matchLabels: {${labels.join(', ')}}`] : []),
    ...(expressions.length > 0 ? [`matchExpressions: [${expressions.join(', ')}]`] : []),
  ];
  return `{${parts.join(', ')}}`;
}
