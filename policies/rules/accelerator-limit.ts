// How far a pool's limits on accelerators bound its other resources.
import type { Facts } from '../engine/facts.js';
import { catalogOf } from '../engine/reach.js';
import type { InstanceType } from '../model/catalog/types.js';
import type { NodePool } from '../model/karpenter.js';
import { poolRequirements } from '../model/pools.js';
import type { ProviderModel } from '../model/provider.js';
import { parseQuantity } from '../model/quantity.js';
import type { Requirements } from '../model/requirements.js';
import { amountOf, parseAmount } from '../model/resources.js';
import { count, listSome } from '../model/wording.js';
import { providerOfMarket } from '../providers/index.js';
import {
  isAcceleratorResource,
  listedValues,
  namingLabels,
  poolOptions,
  typeNames,
  unseenTypes,
} from './pool-offer.js';

/** The most of a resource that the pool can hold, or why its limits do not say. */
export type ResourceBound = { amount: number } | { gap: string; unknown?: boolean };

/** Nothing where the pool limits no accelerator, or there is no catalog of its types. */
export function acceleratorBound(pool: NodePool, resource: string, facts: Facts): ResourceBound | undefined {
  const limits = Object.entries(pool.spec.limits ?? {})
    .filter(([name, written]) => isAcceleratorResource(name) && (parseQuantity(written) ?? -1n) >= 0n)
    .map(([name, written]) => ({ name, most: parseAmount(name, written) }));
  const catalog = limits.length > 0 ? catalogOf(pool, facts) : undefined;
  if (!catalog) return undefined;

  const options = poolOptions(pool, catalog);
  const free = options.filter(({ type }) => limits.every(({ name }) => amountOf(type.capacity, name) === 0));
  if (free.length > 0) {
    const types = `${count(free.length, 'instance type')} with none (${listSome(typeNames(free))})`;
    return { gap: `the limit on ${listSome(limits.map(({ name }) => name))} does not bound ${types}` };
  }
  const unseen = unseenTypes(catalog, poolRequirements(pool));
  if (unseen) {
    const gap = `the embedded catalog does not know the accelerators of ${unseen.what}`;
    return { gap, unknown: asksOnlyForAccelerators(providerOfMarket(catalog), poolRequirements(pool)) };
  }
  if (options.length === 0) return undefined;

  const size = ({ capacity }: InstanceType): number =>
    resource === 'nodes' ? 1 : amountOf(capacity, resource);
  const bounds = limits.map(({ name, most }) => {
    const bound = options.filter(({ type }) => amountOf(type.capacity, name) > 0);
    const ratios = bound.map(({ type }) => size(type) / amountOf(type.capacity, name));
    return { amount: Math.floor(most * Math.max(0, ...ratios)), coversAll: bound.length === options.length };
  });
  const sum = bounds.reduce((total, { amount }) => total + amount, 0);
  return {
    amount: Math.min(sum, ...bounds.filter(({ coversAll }) => coversAll).map(({ amount }) => amount)),
  };
}

function asksOnlyForAccelerators(provider: ProviderModel, requirements: Requirements): boolean {
  const { labels, naming } = provider;
  const needed = [...labels.accelerators, ...labels.acceleratorNames, ...labels.acceleratorDetails];
  return (
    needed.some((key) => !requirements.allows(key, undefined)) ||
    namingLabels(provider).some((key) => listedValues(requirements, key)?.every(naming.hasAccelerator))
  );
}
