// The pods that the cluster's DaemonSets give each node.
import { UNKNOWN, type WorkloadFact } from '../engine/facts.js';
import { withPodDefaults } from '../engine/pod-defaults.js';
import type { RuleContext } from '../engine/rule.js';
import { memoize } from '../model/memo.js';
import { podFromTemplate, podSize } from '../model/pods.js';
import type { DaemonPod } from '../model/pool-daemons.js';

const NO_DAEMONS: readonly DaemonPod[] = [];

const latest = memoize<object, { inputs?: unknown[]; daemons: readonly DaemonPod[] }>(() => ({
  daemons: [],
}));

/** Those of every namespace. The same array until one of them, or something that sizes it, changes. */
export function daemonsIn(context: RuleContext): readonly DaemonPod[] {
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

function daemonOf(daemonSet: WorkloadFact, context: RuleContext): DaemonPod | undefined {
  const { metadata, spec } = daemonSet.spec.template;
  if (!spec) return undefined;
  const pod = context.mutated(
    withPodDefaults(podFromTemplate({ metadata, spec }, daemonSet), context.facts).pod,
  );
  return { pod, size: podSize(pod.spec) };
}
