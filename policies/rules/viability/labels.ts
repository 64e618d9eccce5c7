// Label keys and values that no node has.
import { distance } from 'fastest-levenshtein';
import type { Mend } from '../../engine/mend.js';
import type { Violation } from '../../engine/rule.js';
import type { Market } from '../../model/catalog/types.js';
import type { NodePool } from '../../model/karpenter.js';
import type { NodeSelectorRequirement } from '../../model/kubernetes.js';
import {
  aliasesOf,
  canonicalLabel,
  canonicalLabelOn,
  classLabelOf,
  INSTANCE_LABELS,
  isCloudLabel,
  isLabelOf,
  isProviderAlias,
  LABEL,
  OFFERING_LABELS,
} from '../../model/labels.js';
import { BoundedCache, memoize } from '../../model/memo.js';
import { fieldPath } from '../../model/objects.js';
import type { ProviderModel } from '../../model/provider.js';
import { closestMatch, didYouMean, listSome, quote, soleMatch } from '../../model/wording.js';
import { providerOfMarket, PROVIDERS } from '../../providers/index.js';
import { CAPACITY_TYPES, isUnseenFamily, isUnseenType, REQUIREMENTS_PATH } from '../pool-offer.js';

/** A requirement or a template label, and where it is written. */
export interface WrittenRequirement extends NodeSelectorRequirement {
  path: string;
}

export function entriesOf(pool: NodePool): WrittenRequirement[] {
  const { metadata, spec } = pool.spec.template;
  const labels = Object.entries(metadata?.labels ?? {}).map(([key, value]): WrittenRequirement => ({
    key,
    operator: 'In',
    values: [value],
    path: fieldPath('spec.template.metadata.labels', key),
  }));
  const requirements = (spec.requirements ?? []).map((it, index) => ({
    ...it,
    path: `${REQUIREMENTS_PATH}[${index}]`,
  }));
  return [...requirements, ...labels];
}

const PLATFORM_DOMAINS = ['karpenter.sh', 'kubernetes.io', 'k8s.io'];

const labelKeysOf = memoize((provider: ProviderModel) => {
  const { labels, nodeClass } = provider;
  const wellKnown = [
    ...Object.values(LABEL).filter((key) => !isCloudLabel(key) || isLabelOf(labels, key)),
    classLabelOf(nodeClass),
    ...labels.ofOffering,
    ...labels.ofInstance,
  ];
  const cloudKeys = wellKnown.filter(isCloudLabel);
  return {
    known: [...new Set([...wellKnown, ...aliasesOf([labels]).keys(), ...labels.others])],
    /** The labels that a node gets from its instance, by the part after the slash. */
    byName: new Map(cloudKeys.map((key) => [key.slice(key.indexOf('/') + 1), key])),
  };
});

function isPlatformLabel({ labels }: ProviderModel, key: string): boolean {
  const domain = `.${key.slice(0, Math.max(0, key.indexOf('/')))}`;
  return [...PLATFORM_DOMAINS, ...labels.domains].some((parent) => domain.endsWith(`.${parent}`));
}

/** Any other key is a custom label, which Karpenter writes on the node and which narrows nothing. */
export function keyFaults(provider: ProviderModel, { key, path }: WrittenRequirement): Violation[] {
  const { known: knownKeys } = labelKeysOf(provider);
  if (knownKeys.includes(key)) return [];
  const isSameName = (known: string): boolean => known.split('/')[1] === key.split('/')[1];
  const meant =
    closestMatch(
      key,
      knownKeys.filter((known) => distance(known, key.toLowerCase()) <= 2),
    ) ?? (isPlatformLabel(provider, key) && !isProviderAlias(key) ? knownKeys.find(isSameName) : undefined);
  const fault = { path, key: `label ${key}`, message: `${quote(key)} is not a label that Karpenter knows` };
  if (meant) {
    const isSure = soleMatch(key, knownKeys) === meant || knownKeys.filter(isSameName).join() === meant;
    return [
      { ...fault, fix: `Did you mean ${quote(meant)}?`, mend: isSure ? rekeying(path, meant) : undefined },
    ];
  }
  if (isCloudLabel(canonicalLabel(key)) && path.startsWith(REQUIREMENTS_PATH)) {
    const message = `${quote(key)} is another provider's label, which does not narrow what this pool launches`;
    return [{ ...fault, treat: 'warn', message, fix: counterpartOf(key, provider) ?? 'Remove it.' }];
  }
  if (!key.startsWith('karpenter.sh/') && !key.startsWith(`${provider.nodeClass.group}/`)) return [];
  return [{ ...fault, message: `Banister does not know the label ${quote(key)}`, unknown: true }];
}

function rekeying(path: string, key: string): Mend {
  const isRequirement = path.startsWith(REQUIREMENTS_PATH);
  return {
    type: 'key',
    edits: [isRequirement ? { op: 'set', path: `${path}.key`, value: key } : { op: 'rename', path, to: key }],
  };
}

const ROLES = ['category', 'generation', 'family', 'size', 'cpu'] as const;

/** Pools are often copied from one cloud to another. */
function counterpartOf(key: string, { labels }: ProviderModel): string | undefined {
  const role = ROLES.find((each) => PROVIDERS.some((other) => other.labels[each] === key));
  const meant = role && labels[role];
  return meant && `Did you mean ${quote(meant)}, with this cloud's values?`;
}

const HALF_A_DOMAIN = /^(karpenter[a-z0-9.]*|k8s|kubernetes|node|topology)\//;

/** A requirement on `instance-category` makes a custom label. That may be meant, so it only warns. */
export function prefixFaults(provider: ProviderModel, entries: WrittenRequirement[]): Violation[] {
  const { byName } = labelKeysOf(provider);
  // The provider's own labels start with a word that few custom labels do.
  const [stem = ''] = provider.labels.family.slice(provider.labels.family.indexOf('/') + 1).split('-');
  const written = new Set(entries.map(({ key }) => canonicalLabel(key)));
  return entries.flatMap((entry): Violation[] => {
    const { key, path } = entry;
    if (!path.startsWith(REQUIREMENTS_PATH) || isPlatformLabel(provider, key)) return [];
    const name = key
      .replace(key.startsWith(`${provider.name}/`) ? `${provider.name}/` : HALF_A_DOMAIN, '')
      .toLowerCase();
    const isDistinctive = name.startsWith('instance') || name.startsWith(stem);
    const near = isDistinctive ? closestMatch(name, byName.keys()) : undefined;
    const meant = byName.get(near !== undefined && distance(near, name) <= 2 ? near : name);
    // A short name beside the real label is a copy of it, for pods to select on.
    if (!meant || (!isDistinctive && written.has(meant))) return [];
    if (!(hasValueOf(provider, entry, meant) ?? isDistinctive) || keyFaults(provider, entry).length > 0)
      return [];
    const message = `${quote(key)} is a custom label, which does not narrow what the pool launches`;
    const mend = soleMatch(name, [...byName.keys()]) === undefined ? undefined : rekeying(path, meant);
    return [
      { path, key: `prefix ${key}`, treat: 'warn', message, fix: `Did you mean ${quote(meant)}?`, mend },
    ];
  });
}

/** Whether the entry lists a value that nodes have for this label. Nothing if that cannot be told. */
function hasValueOf(
  provider: ProviderModel,
  { operator, values = [] }: WrittenRequirement,
  key: string,
): boolean | undefined {
  if (operator !== 'In' && operator !== 'NotIn') return undefined;
  const known = new Set(FIXED_VALUES.get(key) ?? valuesIn(provider.offlineMarket(), key));
  if (known.size === 0) return undefined;
  const isOfOtherCatalog = (value: string): boolean =>
    key === LABEL.zone
      ? provider.naming.isForeignZone(value)
      : isUnseenFamily(provider, value) || isUnseenType(provider, value);
  return values.some((value) => known.has(value) || isOfOtherCatalog(value));
}

const FIXED_VALUES = new Map<string, readonly string[]>([
  [LABEL.capacityType, CAPACITY_TYPES],
  [LABEL.arch, ['amd64', 'arm64']],
  [LABEL.os, ['linux', 'windows']],
]);
const OTHER_NAMES = new Map([
  ['x86_64', 'amd64'],
  ['aarch64', 'arm64'],
]);

/** For a label whose values come from the catalog, tells whether a value could be newer than the catalog. */
function newValueTest(provider: ProviderModel, key: string): ((value: string) => boolean) | undefined {
  if (key === LABEL.instanceType) return (value) => isUnseenType(provider, value);
  if (key === provider.labels.family) return (value) => isUnseenFamily(provider, value);
  if (key === LABEL.zone) return () => false;
  const form = provider.naming.newValues.get(key);
  return form && ((value) => form.test(value));
}

const valuesByMarket = memoize<Market, BoundedCache<Set<string>>>(
  () => new BoundedCache(INSTANCE_LABELS.size + OFFERING_LABELS.size),
);

function valuesIn(market: Market, key: string): ReadonlySet<string> {
  return valuesByMarket(market).get(key, () => {
    return new Set(
      key === LABEL.zone
        ? market.zones
        : providerOfMarket(market)
            .catalog(market)
            .types.flatMap(({ labels }) => labels[key] ?? []),
    );
  });
}

/** `NotIn [Spot]` keeps nothing out, so a label with fixed values is judged under either operator. */
export function fixedValueFaults({ key, operator, values = [], path }: WrittenRequirement): Violation[] {
  const known = FIXED_VALUES.get(canonicalLabel(key));
  if (!known || (operator !== 'In' && operator !== 'NotIn')) return [];
  return values
    .filter((value) => !known.includes(value))
    .map((value) => ({
      path,
      key: `value ${key} ${value}`,
      message: `${quote(value)} is not a value of ${key}`,
      fix: didYouMean(OTHER_NAMES.get(value) ?? value, known) ?? `Use ${listSome(known)}.`,
    }));
}

/** One list often serves several regions, so a value that only the embedded catalog has is no fault. */
export function catalogValueFaults(
  provider: ProviderModel,
  entry: WrittenRequirement,
  live: Market | undefined,
  searches: { left: number },
): Violation[] {
  const key = canonicalLabelOn(provider.labels, entry.key);
  const couldBeNew = newValueTest(provider, key);
  if (!couldBeNew || entry.operator !== 'In') return [];
  const known = new Set([...valuesIn(provider.offlineMarket(), key), ...(live ? valuesIn(live, key) : [])]);
  const strays = (entry.values ?? []).filter(
    (value) => !known.has(value) && !(key === LABEL.zone && provider.naming.isForeignZone(value)),
  );
  const isSoldByOthers = (value: string): boolean =>
    key === LABEL.instanceType &&
    PROVIDERS.some((it) => it.naming.isType(value) && valuesIn(it.offlineMarket(), key).has(value));
  return strays.slice(0, MOST_VALUE_FAULTS).map((value) => {
    const fault = { path: entry.path, key: `value ${key} ${value}` };
    const named = `${key} ${quote(value)}`;
    return couldBeNew(value)
      ? { ...fault, message: `the catalog does not know ${named}`, unknown: true }
      : {
          ...fault,
          message: `${named} ${isSoldByOthers(value) ? 'is not sold to pools of this kind' : 'does not exist'}`,
          fix: searches.left-- > 0 ? correction(provider, key, value, known) : `${REPLACE_IT}.`,
        };
  });
}

const REPLACE_IT = 'Replace it with one that exists';

/** One letter makes another GPU, or a node of many times the price, so such a guess is never offered. */
function correction(
  { labels, naming }: ProviderModel,
  key: string,
  value: string,
  known: ReadonlySet<string>,
): string {
  const bare = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, '');
  const written = bare(value);
  const same = [...known].find((candidate) => bare(candidate) === written);
  if (same) return `Did you mean ${quote(same)}?`;
  if (labels.acceleratorNames.includes(key)) return `${REPLACE_IT}.`;
  if (key !== LABEL.instanceType && key !== labels.family)
    return didYouMean(value, known) ?? `${REPLACE_IT}.`;

  const { family, size } = naming.parse(value.toLowerCase());
  const isSibling = (name: string): boolean => naming.parse(name).family.toLowerCase() === family;
  const siblings = key === LABEL.instanceType ? [...known].filter(isSibling) : [];
  if (siblings.length === 0) {
    const plain = [...known].filter((name) => !naming.hasAccelerator(name));
    return (naming.hasAccelerator(value) ? undefined : didYouMean(value, plain)) ?? `${REPLACE_IT}.`;
  }
  const digits = (text: string): string => text.replace(/\D/g, '');
  const alike = naming.isSize(size) ? [] : siblings.filter((name) => digits(name) === digits(value));
  const sizes = siblings.map((name) => naming.parse(name).size);
  return (
    didYouMean(value, alike) ??
    `${REPLACE_IT}: the sizes of ${naming.parse(siblings[0] ?? '').family} are ${sizes.join(', ')}.`
  );
}

const MOST_VALUE_FAULTS = 100;

/** For one pool. Each suggestion is a search of the catalog. */
export const MOST_SEARCHES = 20;
