// What DaemonSets leave of a node for other pods.
import { UNKNOWN, type WorkloadFact } from '../engine/facts.js';
import { withPodDefaults } from '../engine/pod-defaults.js';
import type { Context } from '../engine/rule.js';
import type { Pod } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { podFromTemplate, podSize } from '../model/pods.js';
import { addResources, amountOf, type Resources } from '../model/resources.js';

/** The pod that a DaemonSet gives each node. */
export interface Daemon {
  pod: Pod;
  size: Resources;
}

const NO_DAEMONS: readonly Daemon[] = [];

const latest = memoize<object, { inputs?: unknown[]; daemons: readonly Daemon[] }>(() => ({ daemons: [] }));

/** Those of every namespace. The same array until one of them, or something that sizes it, changes. */
export function daemonsIn(context: Context): readonly Daemon[] {
  const { facts, rules } = context;
  const daemonSets = facts.listEverywhere?.('DaemonSet') ?? UNKNOWN;
  if (daemonSets === UNKNOWN || daemonSets.length === 0) return NO_DAEMONS;
  const inputs = [
    rules,
    facts.listEverywhere?.('Namespace'),
    facts.listEverywhere?.('LimitRange'),
    ...runtimeClassesOf(daemonSets).map((name) => facts.get('RuntimeClass', name)),
  ];
  const slot = latest(daemonSets);
  if (!slot.inputs?.every((input, index) => input === inputs[index])) {
    const daemons = daemonSets.flatMap((daemonSet) => daemonOf(daemonSet, context) ?? []);
    // Most changes to the inputs size no DaemonSet, and much is memoized by this array.
    if (JSON.stringify(daemons) !== JSON.stringify(slot.daemons)) slot.daemons = daemons;
    slot.inputs = inputs;
  }
  return slot.daemons;
}

const runtimeClassesOf = memoize((daemonSets: readonly WorkloadFact[]): string[] => [
  ...new Set(daemonSets.flatMap(({ spec }) => spec.template.spec?.runtimeClassName ?? [])),
]);

function daemonOf(daemonSet: WorkloadFact, context: Context): Daemon | undefined {
  const { metadata, spec } = daemonSet.spec.template;
  if (!spec) return undefined;
  const pod = context.mutated(
    withPodDefaults(podFromTemplate({ metadata, spec }, daemonSet), context.facts).pod,
  );
  return { pod, size: podSize(pod.spec) };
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
  const overhead = overheadOf(daemons);
  const lacks = (name: string, amount: number): boolean =>
    amountOf(overhead, name) + amount > amountOf(allocatable, name);
  for (const name in size) if (amountOf(size, name) > 0 && lacks(name, amountOf(size, name))) return false;
  return !lacks('cpu', 0) && !lacks('memory', 0);
}
