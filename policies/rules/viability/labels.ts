// Label keys and values that no node has.
import { distance } from 'fastest-levenshtein';
import type { Violation } from '../../engine/rule.js';
import { catalogFor } from '../../model/catalog/catalog.js';
import { embeddedMarket, isForeignZone } from '../../model/catalog/embedded.js';
import type { Market } from '../../model/catalog/types.js';
import type { NodePool } from '../../model/karpenter.js';
import type { NodeSelectorRequirement } from '../../model/kubernetes.js';
import { canonicalLabel, LABEL, LABEL_ALIASES } from '../../model/labels.js';
import { BoundedCache, memoize } from '../../model/memo.js';
import { fieldPath } from '../../model/objects.js';
import { closestMatch, didYouMean, listSome, quote } from '../../model/wording.js';
import {
  CAPACITY_TYPES,
  isUnseenFamily,
  isUnseenType,
  REQUIREMENTS_PATH,
  shortLabel,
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

const valuesByMarket = memoize<Market, BoundedCache<Set<string>>>(() => new BoundedCache(COULD_BE_NEW.size));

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
export function catalogValueFaults(entry: Entry, live: Market | undefined): Violation[] {
  const key = canonicalLabel(entry.key);
  const couldBeNew = COULD_BE_NEW.get(key);
  if (!couldBeNew || entry.operator !== 'In') return [];
  const known = new Set([...valuesIn(embeddedMarket(), key), ...(live ? valuesIn(live, key) : [])]);
  const strays = (entry.values ?? []).filter(
    (value) => !known.has(value) && !(key === LABEL.zone && isForeignZone(value)),
  );
  return strays.slice(0, MOST_VALUE_FAULTS).map((value) => {
    const fault = { path: entry.path, key: `value ${key} ${value}` };
    const named = `${shortLabel(key)} ${quote(value)}`;
    return couldBeNew(value)
      ? { ...fault, message: `the catalog does not know ${named}`, unknown: true }
      : { ...fault, message: `${named} does not exist`, fix: didYouMean(value, known) ?? 'Remove it.' };
  });
}

// Each suggestion is a search of the catalog.
const MOST_VALUE_FAULTS = 100;
