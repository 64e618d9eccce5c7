// Label keys and values that no node has.
import { distance } from 'fastest-levenshtein';
import type { Violation } from '../../engine/rule.js';
import { catalogFor } from '../../model/catalog/catalog.js';
import { embeddedMarket, isForeignZone } from '../../model/catalog/embedded.js';
import type { Market } from '../../model/catalog/types.js';
import type { NodePool } from '../../model/karpenter.js';
import type { NodeSelectorRequirement } from '../../model/kubernetes.js';
import { canonicalLabel, isCloudLabel, LABEL, LABEL_ALIASES } from '../../model/labels.js';
import { BoundedCache, memoize } from '../../model/memo.js';
import { fieldPath } from '../../model/objects.js';
import { closestMatch, didYouMean, listSome, quote } from '../../model/wording.js';
import {
  CAPACITY_TYPES,
  isAcceleratorFamily,
  isUnseenFamily,
  isUnseenType,
  REQUIREMENTS_PATH,
} from '../pool-offer.js';

/** A requirement or a template label, and where it is written. */
export interface Entry extends NodeSelectorRequirement {
  path: string;
}

export function entriesOf(pool: NodePool): Entry[] {
  const { metadata, spec } = pool.spec.template;
  const labels = Object.entries(metadata?.labels ?? {}).map(([key, value]): Entry => ({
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

const KNOWN_KEYS: readonly string[] = [
  ...Object.values(LABEL),
  ...LABEL_ALIASES.keys(),
  ...[
    'capacity-reservation-interruptible',
    'nitro-sandbox',
    'placement-group-id',
    'placement-group-partition',
  ].map((name) => `karpenter.k8s.aws/${name}`),
];
const KARPENTER_DOMAIN = /^karpenter\.(sh|k8s\.aws)\//;
const PLATFORM_DOMAIN = /^([^/]*\.)?(karpenter\.sh|k8s\.aws|kubernetes\.io|k8s\.io|eks\.amazonaws\.com)\//;

/** Any other key is a custom label, which Karpenter writes on the node and which narrows nothing. */
export function keyFaults({ key, path }: Entry): Violation[] {
  if (KNOWN_KEYS.includes(key)) return [];
  const isSameName = (known: string): boolean => known.split('/')[1] === key.split('/')[1];
  const meant =
    closestMatch(
      key,
      KNOWN_KEYS.filter((known) => distance(known, key.toLowerCase()) <= 2),
    ) ?? (PLATFORM_DOMAIN.test(key) ? KNOWN_KEYS.find(isSameName) : undefined);
  const fault = { path, key: `label ${key}`, message: `${quote(key)} is not a label that Karpenter knows` };
  if (meant) return [{ ...fault, fix: `Did you mean ${quote(meant)}?` }];
  if (!KARPENTER_DOMAIN.test(key)) return [];
  return [{ ...fault, message: `Banister does not know the label ${quote(key)}`, unknown: true }];
}

const KEYS_BY_NAME = new Map(
  Object.values(LABEL)
    .filter(isCloudLabel)
    .map((key) => [key.slice(key.indexOf('/') + 1), key]),
);
const HALF_A_DOMAIN = /^(karpenter[a-z0-9.]*|aws|k8s|kubernetes|node|topology)\//;

/** A requirement on `instance-category` makes a custom label. That may be meant, so it only warns. */
export function prefixFaults(entries: Entry[]): Violation[] {
  const written = new Set(entries.map(({ key }) => canonicalLabel(key)));
  return entries.flatMap((entry): Violation[] => {
    const { key, path } = entry;
    if (!path.startsWith(REQUIREMENTS_PATH) || PLATFORM_DOMAIN.test(key)) return [];
    const name = key.replace(HALF_A_DOMAIN, '').toLowerCase();
    const isDistinctive = name.startsWith('instance');
    const near = isDistinctive ? closestMatch(name, KEYS_BY_NAME.keys()) : undefined;
    const meant = KEYS_BY_NAME.get(near !== undefined && distance(near, name) <= 2 ? near : name);
    // A short name beside the real label is a copy of it, for pods to select on.
    if (!meant || (!isDistinctive && written.has(meant))) return [];
    if (!(hasValueOf(entry, meant) ?? isDistinctive) || keyFaults(entry).length > 0) return [];
    const message = `${quote(key)} is a custom label, which does not narrow what the pool launches`;
    return [{ path, key: `prefix ${key}`, treat: 'warn', message, fix: `Did you mean ${quote(meant)}?` }];
  });
}

/** Whether the entry lists a value that nodes have for this label. Nothing if that cannot be told. */
function hasValueOf({ operator, values = [] }: Entry, key: string): boolean | undefined {
  if (operator !== 'In' && operator !== 'NotIn') return undefined;
  const known = new Set(FIXED_VALUES.get(key) ?? valuesIn(embeddedMarket(), key));
  if (known.size === 0) return undefined;
  const isOfOtherCatalog = (value: string): boolean =>
    key === LABEL.zone ? isForeignZone(value) : isUnseenFamily(value) || isUnseenType(value);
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

const matching =
  (pattern: RegExp) =>
  (value: string): boolean =>
    pattern.test(value);
const isLabelText = matching(/^[a-z0-9-]+$/);

/** For each label whose values come from the catalog, what a value newer than the catalog would look like. */
const COULD_BE_NEW = new Map<string, (value: string) => boolean>([
  [LABEL.instanceType, isUnseenType],
  [LABEL.family, isUnseenFamily],
  [LABEL.category, matching(/^[a-z]{1,3}$/)],
  [LABEL.size, matching(/^(\d+xlarge|metal-\d+xl)$/)],
  [LABEL.zone, () => false],
  [LABEL.hypervisor, (value) => value === ''],
  [LABEL.cpuManufacturer, (value) => value === 'apple'],
  [LABEL.gpuName, isLabelText],
  [LABEL.gpuManufacturer, isLabelText],
  [LABEL.acceleratorName, isLabelText],
]);

const valuesByMarket = memoize<Market, BoundedCache<Set<string>>>(() => new BoundedCache(KEYS_BY_NAME.size));

function valuesIn(market: Market, key: string): ReadonlySet<string> {
  return valuesByMarket(market).get(key, () => {
    return new Set(
      key === LABEL.zone ? market.zones : catalogFor(market).types.flatMap(({ labels }) => labels[key] ?? []),
    );
  });
}

/** `NotIn [Spot]` keeps nothing out, so a label with fixed values is judged under either operator. */
export function fixedValueFaults({ key, operator, values = [], path }: Entry): Violation[] {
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
  entry: Entry,
  live: Market | undefined,
  searches: { left: number },
): Violation[] {
  const key = canonicalLabel(entry.key);
  const couldBeNew = COULD_BE_NEW.get(key);
  if (!couldBeNew || entry.operator !== 'In') return [];
  const known = new Set([...valuesIn(embeddedMarket(), key), ...(live ? valuesIn(live, key) : [])]);
  const strays = (entry.values ?? []).filter(
    (value) => !known.has(value) && !(key === LABEL.zone && isForeignZone(value)),
  );
  return strays.slice(0, MOST_VALUE_FAULTS).map((value) => {
    const fault = { path: entry.path, key: `value ${key} ${value}` };
    const named = `${key} ${quote(value)}`;
    return couldBeNew(value)
      ? { ...fault, message: `the catalog does not know ${named}`, unknown: true }
      : {
          ...fault,
          message: `${named} does not exist`,
          fix: searches.left-- > 0 ? correction(key, value, known) : `${REPLACE_IT}.`,
        };
  });
}

const REPLACE_IT = 'Replace it with one that exists';
const SIZE_NAME = /^(nano|micro|small|medium|large|\d*xlarge|metal(-\d+xl)?)$/;

/** One letter makes another GPU, or a node of many times the price, so such a guess is never offered. */
function correction(key: string, value: string, known: ReadonlySet<string>): string {
  const bare = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, '');
  const written = bare(value);
  const same = [...known].find((candidate) => bare(candidate) === written);
  if (same) return `Did you mean ${quote(same)}?`;
  if (key === LABEL.gpuName || key === LABEL.acceleratorName) return `${REPLACE_IT}.`;
  if (key !== LABEL.instanceType && key !== LABEL.family) return didYouMean(value, known) ?? `${REPLACE_IT}.`;

  const [family = '', size = ''] = value.toLowerCase().split('.');
  const siblings = [...known].filter((name) => name.startsWith(`${family}.`));
  if (siblings.length === 0) {
    const plain = [...known].filter((name) => !isAcceleratorFamily(name));
    return (isAcceleratorFamily(value) ? undefined : didYouMean(value, plain)) ?? `${REPLACE_IT}.`;
  }
  const digits = (text: string): string => text.replace(/\D/g, '');
  const alike = SIZE_NAME.test(size) ? [] : siblings.filter((name) => digits(name) === digits(value));
  const sizes = siblings.map((name) => name.slice(family.length + 1));
  return didYouMean(value, alike) ?? `${REPLACE_IT}: the sizes of ${family} are ${sizes.join(', ')}.`;
}

const MOST_VALUE_FAULTS = 100;

/** For one pool. Each suggestion is a search of the catalog. */
export const MOST_SEARCHES = 20;
