// Does what an explanation's sentences say, as a user would. It shares no code with what wrote them.
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import type { Scene } from './troubles.js';

interface Subject {
  scene: Scene;
  pool: NodePool;
  /** All replicas of the pod's workload. */
  pods: Pod[];
  /** The obstacle that the sentence follows. */
  reason: string;
}

/** Adds a value to each list, and drops the bounds that exclude it. */
function allow({ spec: { template } }: NodePool, key: string, value: string): void {
  const fixed = template.metadata?.labels?.[key];
  if (fixed !== undefined) {
    Reflect.deleteProperty(template.metadata!.labels!, key);
    template.spec.requirements!.push({ key, operator: 'In', values: [fixed] });
  }
  for (const requirement of template.spec.requirements!.filter((each) => each.key === key)) {
    if (requirement.operator === 'In') requirement.values!.push(value);
    else if (requirement.operator !== 'Exists')
      Object.assign(requirement, { operator: 'Exists', values: undefined });
  }
}

function allowAll({ pool }: Subject, list: string): void {
  for (const [, key, value] of list.matchAll(/(\S+) In \[(.+?)\]/g)) allow(pool, key!, value!);
}

function prefer(affinity): void {
  const terms = affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  if (terms.length === 0) return;
  delete affinity.requiredDuringSchedulingIgnoredDuringExecution;
  affinity.preferredDuringSchedulingIgnoredDuringExecution = terms.map((podAffinityTerm) => ({
    weight: 1,
    podAffinityTerm,
  }));
}

const eachPod =
  (change: (spec, ...words: string[]) => unknown) =>
  ({ pods }: Subject, ...words: string[]) =>
    pods.forEach(({ spec }) => change(spec, ...words));

const SENTENCES: [RegExp, (subject: Subject, ...words: string[]) => unknown][] = [
  [
    /^Add a toleration for ([^=:]+)(?:=(.*))?:(\w+)\.$/,
    eachPod((spec, key, value, effect) => (spec.tolerations ??= []).push({ key, value, effect })),
  ],
  [/^Widen the pool's requirement on \S+ to allow (.+)\.$/, allowAll],
  [/^Let the pool launch \S+: allow (.+)\.$/, allowAll],
  [
    /^Give the pool a label that meets (\S+) In \[(.+)\]\.$/,
    ({ pool }, key, value) => (pool.spec.template.metadata!.labels![key!] = value!),
  ],
  [
    /^Lower minValues on (\S+) to (\d+)\.$/,
    ({ pool }, key, to) =>
      pool.spec.template.spec
        .requirements!.filter((each) => each.key === key && each.minValues)
        .forEach((each) => (each.minValues = Number(to))),
  ],
  [/^Raise spec\.limits\.(\w+) to (\S+)\.$/, ({ pool }, name, to) => (pool.spec.limits![name!] = to!)],
  [
    /^Raise the cap(?: to \$([\d.]+) or more)?\.$/,
    ({ scene }, to) => (scene.maxNodePrice = to ? Number(to) : undefined),
  ],
  [/^Raise its spec\.replicas\.$/, ({ pool }) => (pool.spec.replicas! += 100)],
  [
    /^Its new nodes are \S+, which does not suit the pod: require a type such as (\S+)\.$/,
    ({ pool }, type) =>
      pool.spec.template.spec.requirements!.push({
        key: 'node.kubernetes.io/instance-type',
        operator: 'In',
        values: [type!],
      }),
  ],
  [/^Wait a few minutes/, ({ scene }) => (scene.soldOut = [])],
  [/^Create or mend the node class/, ({ scene }) => (scene.missingClasses = [])],
  [
    /^Change what the pod asks of (\S+)\.$/,
    eachPod((spec, key) => Reflect.deleteProperty(spec.nodeSelector, key!)),
  ],
  [
    /^Request at most (\S+) (\S+)\.$/,
    eachPod((spec, name, amount) => (spec.containers[0].resources.requests[name!] = amount)),
  ],
  [
    /^Request less\.$/,
    eachPod((spec) => (spec.containers[0].resources.requests = { cpu: '1m', memory: '1Mi' })),
  ],
  [/^Use another host port\.$/, eachPod((spec) => spec.containers[0].ports[0].hostPort++)],
  [
    /or use ScheduleAnyway\.$/,
    eachPod((spec) => (spec.topologySpreadConstraints[0].whenUnsatisfiable = 'ScheduleAnyway')),
  ],
  [
    /^Give the pool that label\.$/,
    ({ pool, reason }) =>
      (pool.spec.template.metadata!.labels![/needs the label (\S+),/.exec(reason)![1]!] = 'red'),
  ],
  [/or make the affinity preferred\.$/, eachPod((spec) => prefer(spec.affinity.podAffinity))],
  [
    /or make the anti-affinity preferred\.$/,
    ({ scene, pods, reason }) =>
      (reason.includes("another pod's") ? scene.pods : pods).forEach(({ spec }) =>
        prefer(spec.affinity?.podAntiAffinity),
      ),
  ],
];

/** Throws on a sentence that gives nothing to do. */
export function follow(steps: readonly string[], subject: Subject): void {
  let { reason } = subject;
  for (const step of steps) {
    if (step.startsWith('Then ')) {
      reason = step;
      continue;
    }
    const [pattern, act] = SENTENCES.find(([each]) => each.test(step)) ?? [];
    if (!pattern || !act) throw new Error(`cannot follow "${step}" after "${reason}"`);
    act({ ...subject, reason }, ...pattern.exec(step)!.slice(1));
  }
}
