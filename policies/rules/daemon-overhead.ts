// What DaemonSets leave of a node for other pods.
import { type Facts, UNKNOWN, type WorkloadFact } from '../engine/facts.js';
import { withPodDefaults } from '../engine/pod-defaults.js';
import type { Catalog } from '../model/catalog/types.js';
import type { NodePool } from '../model/karpenter.js';
import type { Pod } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { podFromTemplate, podSize } from '../model/pods.js';
import { DaemonsOfPool } from '../model/pool-daemons.js';
import { poolRequirements } from '../model/pools.js';
import { addResources, amountOf, type Resources } from '../model/resources.js';

/** The pod that a DaemonSet gives each node. */
export interface Daemon {
  pod: Pod;
  size: Resources;
}

const NO_DAEMONS: readonly Daemon[] = [];

const latest = memoize<object, { inputs?: unknown[]; daemons: readonly Daemon[] }>(() => ({ daemons: [] }));

/** Those of every namespace. The same array until one of them, or something that sizes it, changes. */
export function daemonsIn(facts: Facts): readonly Daemon[] {
  const daemonSets = facts.listEverywhere?.('DaemonSet') ?? UNKNOWN;
  if (daemonSets === UNKNOWN || daemonSets.length === 0) return NO_DAEMONS;
  const inputs = [
    facts.listEverywhere?.('LimitRange'),
    ...runtimeClassesOf(daemonSets).map((name) => facts.get('RuntimeClass', name)),
  ];
  const slot = latest(daemonSets);
  if (!slot.inputs?.every((input, index) => input === inputs[index])) {
    slot.daemons = daemonSets.flatMap((daemonSet) => daemonOf(daemonSet, facts) ?? []);
    slot.inputs = inputs;
  }
  return slot.daemons;
}

const runtimeClassesOf = memoize((daemonSets: readonly WorkloadFact[]): string[] => [
  ...new Set(daemonSets.flatMap(({ spec }) => spec.template.spec?.runtimeClassName ?? [])),
]);

function daemonOf(daemonSet: WorkloadFact, facts: Facts): Daemon | undefined {
  const { metadata, spec } = daemonSet.spec.template;
  if (!spec) return undefined;
  const { pod } = withPodDefaults(podFromTemplate({ metadata, spec }, daemonSet), facts);
  return { pod, size: podSize(pod.spec) };
}

const byPool = memoize((daemons: readonly Daemon[]) =>
  memoize((pool: NodePool) =>
    memoize((catalog: Catalog) => {
      const { taints } = pool.spec.template.spec;
      return new DaemonsOfPool({ requirements: poolRequirements(pool), taints, catalog }, daemons);
    }),
  ),
);

export function daemonsOfPool(
  daemons: readonly Daemon[],
  pool: NodePool,
  catalog: Catalog,
): DaemonsOfPool<Daemon> {
  return byPool(daemons)(pool)(catalog);
}

const overheadOf = memoize((daemons: readonly Daemon[]): Resources =>
  daemons.reduce<Resources>((total, { size }) => addResources(total, size), {}),
);

/** How much of a resource these DaemonSets leave. Less than nothing, where they do not fit themselves. */
export function amountLeft(allocatable: Resources, daemons: readonly Daemon[], name: string): number {
  return amountOf(allocatable, name) - amountOf(overheadOf(daemons), name);
}

/** A node that cannot hold its own DaemonSets is of no use, even to a pod that requests nothing. */
export function fitsBeside(daemons: readonly Daemon[], size: Resources, allocatable: Resources): boolean {
  if (amountLeft(allocatable, daemons, 'cpu') < 0 || amountLeft(allocatable, daemons, 'memory') < 0)
    return false;
  return Object.entries(size).every(
    ([name, amount]) => amount <= 0 || amount <= amountLeft(allocatable, daemons, name),
  );
}
