import { offeringLabels } from '../../../policies/model/catalog/catalog.js';
import type { Offering } from '../../../policies/model/catalog/types.js';
import { OFFERING_LABELS } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { own } from '../../../policies/model/objects.js';
import { intersect, someValue } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { getOrAdd } from '../collections.js';
import { isOpenLabel } from './node-claim-template.js';
import type { Shape } from './shape.js';
import type { Scope, Supply } from './supply.js';

type Domain = string | undefined;

/** Where in some topologies a new node could be: one domain of each. */
export interface Site {
  /** By topology key. */
  domains: ReadonlyMap<string, Domain>;
  /** Keeps a node there. */
  pins: Requirements;
  /** In order of preference. */
  shapes: readonly Shape[];
}

const cacheOf = memoize<Supply, Map<string, Site[]>>(() => new Map());

export function sitesOf(supply: Supply, scope: Scope, keys: readonly string[]): Site[] {
  return getOrAdd(cacheOf(supply), `${scope.id} ${keys.join()}`, () => findSites(supply, scope, keys));
}

function findSites(supply: Supply, scope: Scope, keys: readonly string[]): Site[] {
  const { list } = scope.shapes;
  if (keys.length === 0)
    return [
      siteOf(
        [],
        [],
        list.filter(({ zones }) => (zones & scope.zones) !== 0),
      ),
    ];
  const sites = new Map<string, { domains: Domain[]; shapes: Shape[] }>();
  for (const shape of list) {
    for (const offering of supply.zones.within(shape.offerings, scope.zones)) {
      for (const domains of combinations(keys.map((key) => domainsOf(shape, offering, key, scope)))) {
        const { shapes } = getOrAdd(sites, domains.join('\n'), () => ({ domains, shapes: [] }));
        if (shapes.at(-1) !== shape) shapes.push(shape);
      }
    }
  }
  return [...sites.values()].map(({ domains, shapes }) => siteOf(keys, domains, shapes));
}

function siteOf(keys: readonly string[], values: Domain[], shapes: Shape[]): Site {
  const domains = new Map(keys.map((key, index) => [key, values[index]]));
  const pins = Requirements.of(
    [...domains].map(([key, value]) =>
      value === undefined ? { key, operator: 'DoesNotExist' } : { key, operator: 'In', values: [value] },
    ),
  );
  return { domains, pins, shapes };
}

function domainsOf({ pool, type }: Shape, offering: Offering, key: string, { open }: Scope): Domain[] {
  if (OFFERING_LABELS.has(key)) return [own(offeringLabels(offering), key)];
  const offered = pool.requirements.get(key);
  if (!offered || !isOpenLabel(pool, key)) return [own(type.labels, key) ?? own(pool.labels, key)];
  const wanted = open?.get(key);
  const allowed = wanted ? intersect(offered, wanted) : offered;
  if (allowed.allowsAbsent) return [undefined];
  return allowed.complement ? [someValue(allowed)] : [...allowed.values].sort();
}

/** Every way to take one from each list. */
export function combinations<Value>(lists: readonly (readonly Value[])[], most = Infinity): Value[][] {
  let found: Value[][] = [[]];
  for (const list of lists) {
    const [only] = list;
    // Most lists leave no choice, and copying for each of those would be quadratic.
    if (list.length === 1) for (const start of found) start.push(only as Value);
    else found = found.flatMap((start) => list.map((value) => [...start, value])).slice(0, most);
  }
  return found;
}
