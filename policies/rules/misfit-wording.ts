// Why a pool's instance types cannot take a pod, in words that follow the pool's name in a denial.
import type { Catalog, InstanceType } from '../model/catalog/types.js';
import type { NodePool } from '../model/karpenter.js';
import { memoize } from '../model/memo.js';
import type { Misfit, NodeKind, UnmetMinValues } from '../model/pool-fit.js';
import { fitsIn, formatAmount, type Resources } from '../model/resources.js';
import { limitPassedBy } from './node-kinds.js';

export interface Obstacle {
  /** Follows the pool's name. */
  reason: string;
  /** It rests on something that the catalog does not know. */
  isDoubtful?: boolean;
}

interface Subject {
  pool: NodePool;
  catalog: Catalog;
  size: Resources;
  /** Whether the node class was found, which sets the size of the disk. */
  knowsDisk: boolean;
}

type TypeMisfit = Exclude<Misfit<NodeKind, string>, { cause: 'taint' | 'requirements' | 'notOffered' }>;

export function describeMisfit(misfit: TypeMisfit, subject: Subject): Obstacle {
  switch (misfit.cause) {
    case 'size':
      return describeSize(misfit, subject);
    case 'daemonSet':
      return { reason: misfit.conflict };
    case 'minValues':
      return describeMinValues(misfit.unmet);
    case 'limit':
      return misfit.unmet
        ? describeMinValues(misfit.unmet)
        : describeLimit(subject.pool, misfit.kinds[0]?.type);
    case 'static':
      return {
        reason: `is static, and launches its cheapest node, where the pod needs one such as a ${misfit.kinds[0]?.type.name}`,
      };
  }
}

function describeMinValues({ key, least, found }: UnmetMinValues): Obstacle {
  return {
    reason: `asks for ${least} values of ${key} in minValues, and the types that hold the pod have ${found}`,
  };
}

function describeLimit(pool: NodePool, example: InstanceType | undefined): Obstacle {
  const [name = '', amount = 0] = (example && limitPassedBy(pool, example)) ?? [];
  const passing = `a ${example?.name} passes its limit of ${formatAmount(name, amount)} on ${name}`;
  return { reason: `has limits below any one node that holds the pod (${passing})` };
}

function describeSize(
  { kinds, shortages }: Extract<TypeMisfit, { cause: 'size' }>,
  { size, catalog, knowsDisk }: Subject,
): Obstacle {
  if (shortages.length === 0) {
    const isForDaemons = kinds.some(({ type }) => fitsIn(size, type.allocatable));
    return {
      reason: `has no instance type that meets all its requests at once${isForDaemons ? ' after DaemonSets' : ''}`,
    };
  }
  const parts = shortages.map(({ name, needed, allocatable, free }) =>
    allocatable === 0
      ? `no ${name}`
      : `at most ${formatAmount(name, free)} of ${name}${free < allocatable ? ' after DaemonSets' : ''} (the pod needs ${formatAmount(name, needed)})`,
  );
  // Device plugins and node settings add resources that no catalog lists.
  const isUnknowable = (name: string): boolean =>
    name === 'ephemeral-storage' ? !knowsDisk : !resourcesSold(catalog).has(name);
  return {
    reason: `offers ${parts.join(' and ')}`,
    isDoubtful: shortages.every(({ name }) => isUnknowable(name)),
  };
}

const resourcesSold = memoize(
  ({ types }: Catalog) => new Set(types.flatMap(({ capacity }) => Object.keys(capacity))),
);
