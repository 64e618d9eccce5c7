import { catalogOf } from '../engine/reach.js';
import { defineRule, type Violation } from '../engine/rule.js';
import { choice, type Infer, list, number, object, text } from '../engine/schema.js';
import type { Option } from '../model/catalog/catalog.js';
import { hasAccelerator } from '../model/catalog/instance-labels.js';
import type { NodePool } from '../model/karpenter.js';
import { LABEL } from '../model/labels.js';
import { poolRequirements } from '../model/pools.js';
import { count, formatDollars, listSome } from '../model/wording.js';
import {
  asksFor,
  ceilingPrice,
  NAMES_ACCELERATORS,
  poolOptions,
  REQUIREMENTS_PATH,
  typeNames,
  unknownProvider,
  unknownTypes,
  unseenTypes,
} from './pool-offer.js';

const STANCES = ['Allow', 'IfAsked', 'Deny'] as const;
type Stance = (typeof STANCES)[number];

const schema = object('A pool must not allow instance types that nobody meant to pay for.', {
  optional: {
    categories: list('The only instance categories, such as `c`, `m` and `r`.', text('A category.'), {
      minItems: 1,
    }),
    maxNodePrice: number(
      "The most US dollars an hour for one node. Spot counts at the on-demand price, to which it can rise. Banister's controller also launches nothing dearer.",
    ),
    metal: choice(
      'Bare metal. With `IfAsked`, a pool must list it by instance type or size, or allow nothing else.',
      STANCES,
      { default: 'IfAsked' },
    ),
    accelerators: choice(
      'GPUs and other accelerators. With `IfAsked`, a pool must list them by instance type, family or category, or allow nothing else.',
      STANCES,
      { default: 'IfAsked' },
    ),
  },
});

export const nodePoolInstances = defineRule({
  schema,
  needs: ['EC2NodeClass'],
  prepare: (written): Infer<typeof schema> => written,

  checkNodePool(pool, params, { facts }): Violation[] {
    const catalog = catalogOf(pool, facts);
    if (!catalog) return [unknownProvider(pool)];
    const options = poolOptions(pool, catalog);
    const found = [
      ...categoryFaults(options, params.categories),
      ...priceFaults(options, params.maxNodePrice),
      ...metalFaults(pool, options, params.metal ?? 'IfAsked'),
      ...acceleratorFaults(pool, options, params.accelerators ?? 'IfAsked'),
    ];
    const unseen = unseenTypes(catalog, poolRequirements(pool));
    return found.length === 0 && unseen ? [unknownTypes(unseen)] : found;
  },

  poolBounds: (_pool, { maxNodePrice }) => ({ maxNodePrice }),
});

interface Excess {
  key: string;
  what: string;
  /** The requirement that removes the unwanted types, and how many types it leaves. */
  remedy: string;
  left: number;
}

function faultsFor(unwanted: readonly Option[], { key, what, remedy, left }: Excess): Violation[] {
  if (unwanted.length === 0) return [];
  const message = `allows ${count(unwanted.length, 'instance type')} ${what} (${listSome(typeNames(unwanted))})`;
  const fix = left > 0 ? `Add ${remedy}: that leaves ${left}.` : 'Choose other instance types.';
  return [{ path: REQUIREMENTS_PATH, key, magnitude: unwanted.length, message, fix }];
}

function categoryFaults(options: readonly Option[], categories: string[] | undefined): Violation[] {
  if (!categories) return [];
  const unwanted = options.filter(({ type }) => !categories.includes(type.labels[LABEL.category] ?? ''));
  return faultsFor(unwanted, {
    key: 'categories',
    what: `outside the categories ${categories.join(', ')}`,
    remedy: `instance-category In [${categories.join(', ')}]`,
    left: options.length - unwanted.length,
  });
}

function priceFaults(options: readonly Option[], most = Infinity): Violation[] {
  const dear = options
    .filter(({ type }) => ceilingPrice(type) > most)
    .sort((a, b) => ceilingPrice(b.type) - ceilingPrice(a.type));
  const [dearest] = dear;
  if (!dearest) return [];
  const fewestCpus = Math.min(...dear.map(({ type }) => type.spec.vcpus));
  return faultsFor(dear, {
    key: 'price',
    what: `above ${formatDollars(most)} an hour, up to ${formatDollars(ceilingPrice(dearest.type))}`,
    remedy: `instance-cpu Lt ${fewestCpus}`,
    left: options.filter(({ type }) => type.spec.vcpus < fewestCpus).length,
  });
}

function metalFaults(pool: NodePool, options: readonly Option[], stance: Stance): Violation[] {
  const metal = options.filter(({ type }) => type.spec.bareMetal);
  if (stance === 'Allow') return [];
  if (stance === 'IfAsked' && asksFor(pool, metal, options, [LABEL.instanceType, LABEL.size])) return [];
  const sizes = [...new Set(metal.map(({ type }) => type.labels[LABEL.size]))].sort();
  return faultsFor(metal, {
    key: 'metal',
    what: 'of bare metal',
    remedy: `instance-size NotIn [${sizes.join(', ')}]`,
    left: options.length - metal.length,
  });
}

function acceleratorFaults(pool: NodePool, options: readonly Option[], stance: Stance): Violation[] {
  const accelerated = options.filter(({ type }) => hasAccelerator(type.spec));
  if (stance === 'Allow') return [];
  if (stance === 'IfAsked' && asksFor(pool, accelerated, options, NAMES_ACCELERATORS)) return [];
  return faultsFor(accelerated, {
    key: 'accelerators',
    what: 'with accelerators',
    remedy: 'instance-gpu-count DoesNotExist and instance-accelerator-count DoesNotExist',
    left: options.length - accelerated.length,
  });
}
