// What each lever changes in the pods and the pools, and which workloads it may not touch.
import { doNotDisruptUntil } from '../../../controller/plan/state/eviction.js';
import type { Snapshot } from '../../../controller/plan/state/snapshot.js';
import { guardrailsOf } from '../../../policies/engine/guardrails.js';
import type { World } from '../../../policies/engine/policy-set.js';
import { ownReplicas } from '../../../policies/engine/replicas.js';
import type { Gate } from '../../../policies/engine/rule.js';
import { offSpotIn, unpinned } from '../../../policies/model/floor.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import type {
  Container,
  NodeSelectorRequirement,
  Pod,
  PodController,
  PodSpec,
} from '../../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { controllerOf, nameOf } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { isStaticPool, poolRequirements } from '../../../policies/model/pools.js';
import { labelValue, nodeAlternatives, type Requirements } from '../../../policies/model/requirements.js';
import { formatResources, MiB } from '../../../policies/model/resources.js';
import { formatTaint, matchesTaint } from '../../../policies/model/taints.js';
import { PROVIDER_LABELS } from '../../../policies/providers/labels.js';
import { isAcceleratorResource } from '../../../policies/rules/pool-offer.js';
import { type Params, spotFitness, weaknessesOf } from '../../../policies/rules/spot-fitness.js';
import type { RunningNode } from '../nodes.js';
import type { Recommendation } from '../report.js';
import { splitId } from '../workloads.js';

const OFF_SPOT = offSpotIn(PROVIDER_LABELS);

/** A dearer kind of node, which a pod keeps to until a lever frees it, so that no other lever gets the credit. */
export interface Freedom {
  key: string;
  /** The cheaper value, and the usual one. */
  value: string;
  usual: string;
  /** What holds a pod of this node to the dearer kind. Nothing if it runs on the cheaper already. */
  pinOn(node: RunningNode): NodeSelectorRequirement[];
  /** Why a workload may not move. `pods` are all its pods. */
  whyNot(id: string, pods: readonly [Pod, ...Pod[]]): string | undefined;
}

const archOf = ({ labels, type }: RunningNode): string | undefined =>
  labelValue(labels, LABEL.arch) ?? type?.labels[LABEL.arch];

/** What no lever changes: an image that runs on one system or on arm64 may run on no other. */
export function lastingPinsOn(node: RunningNode): NodeSelectorRequirement[] {
  const pins: NodeSelectorRequirement[] = [
    {
      key: LABEL.os,
      operator: labelValue(node.labels, LABEL.os) === 'windows' ? 'In' : 'NotIn',
      values: ['windows'],
    },
  ];
  return archOf(node) === 'arm64' ? [...pins, { key: LABEL.arch, operator: 'In', values: ['arm64'] }] : pins;
}

export const ARM64: Freedom = {
  key: LABEL.arch,
  value: 'arm64',
  usual: 'amd64',
  pinOn: (node) =>
    archOf(node) === 'arm64' ? [] : [{ key: LABEL.arch, operator: 'NotIn', values: ['arm64'] }],
  whyNot(_, [{ spec }]) {
    if (!mayHave(spec, (wanted) => wanted.allows(LABEL.arch, 'arm64'))) return 'its selectors rule out arm64';
    return Object.keys(podSize(spec)).some(isAcceleratorResource) ? 'it needs an accelerator' : undefined;
  },
};

/** `world` has the cluster's own policies, all enforced: one that only audits says what is allowed too. */
export function spotIn({ nodePools, now }: Snapshot, world: World): Freedom {
  const guardrails = guardrailsOf(world);
  const spotPools = nodePools.filter((pool) => poolRequirements(pool).allows(LABEL.capacityType, 'spot'));
  const isOpenToSpot = (wanted: Requirements): boolean =>
    OFF_SPOT.every(({ key, values }) => wanted.allows(key, values?.[0])) &&
    (wanted.allows(LABEL.nodePool, undefined) ||
      spotPools.some((pool) => wanted.allows(LABEL.nodePool, nameOf(pool))));
  const closes = ({ allowed, taints = [] }: Gate, pool: NodePool): boolean =>
    allowed?.allows(LABEL.nodePool, nameOf(pool)) === false ||
    (pool.spec.template.spec.taints ?? []).some((taint) =>
      taints.some((gated) => matchesTaint(gated, taint)),
    );
  const keepsOffSpot = (gate: Gate): boolean =>
    gate.allowed?.allows(LABEL.capacityType, 'spot') === false ||
    (gate.taints ?? []).some((taint) => /spot/i.test(formatTaint(taint))) ||
    (spotPools.length > 0 && spotPools.every((pool) => closes(gate, pool)));

  return {
    key: LABEL.capacityType,
    value: 'spot',
    usual: 'on-demand',
    pinOn: ({ capacityType }) => (capacityType === 'spot' ? [] : OFF_SPOT),
    whyNot(id, pods) {
      // A floor holds only its share of the replicas.
      const pod = unpinned(pods[0]);
      if (!controllerOf(pod)) return 'it has no controller to make it again';
      if (!mayHave(pod.spec, isOpenToSpot)) return 'its selectors rule out spot';
      const gate = guardrails
        .gates({ ...pod, spec: { ...pod.spec, nodeName: undefined } })
        .find(keepsOffSpot);
      if (gate) return `rule ${gate.rule} does not allow it spot`;
      if (doNotDisruptUntil(pod) > now) return `it has ${ANNOTATION.doNotDisrupt}`;
      const weakness = weaknessOf(id, pod, pods.length, world);
      return weakness && `it ${weakness}`;
    },
  };
}

/** By the policy's `spotFitness`, or else by that rule's defaults. */
function weaknessOf(id: string, pod: Pod, running: number, { policies, facts }: World): string | undefined {
  const { kind, workload } = splitId(id);
  const { namespace } = pod.metadata;
  const rule = policies.in(namespace, facts).find(({ type }) => type === 'spotFitness');
  const params = (rule?.params ?? spotFitness.prepare({})) as Params;
  const object = { kind, metadata: { namespace, name: workload.slice(workload.indexOf('/') + 1) } };
  const range = ['Job', 'CronJob'].includes(kind) ? undefined : ownReplicas(object, running, facts);
  return weaknessesOf({ kind, pod, podPath: '', replicas: range?.replicas, range }, params)[0]?.message;
}

function mayHave(spec: PodSpec, isOpen: (wanted: Requirements) => boolean): boolean {
  return nodeAlternatives(spec).some(isOpen);
}

/** The pool, allowing the cheaper kind of node too. It is the same object if it does already. */
export function widened(pool: NodePool, { key, value, usual }: Freedom): NodePool {
  const offered = poolRequirements(pool);
  if (isStaticPool(pool) || offered.allows(key, value) || !offered.allows(key, usual)) return pool;
  const { template } = pool.spec;
  const others = (template.spec.requirements ?? []).filter((requirement) => requirement.key !== key);
  const requirements = [...others, { key, operator: 'In' as const, values: [usual, value] }];
  return {
    ...pool,
    spec: { ...pool.spec, template: { ...template, spec: { ...template.spec, requirements } } },
  };
}

/** The DaemonSet, asking nothing of the label that tells the cheaper kind of node from the usual one. */
export function blindTo({ key }: Freedom, daemonSet: PodController): PodController {
  const copy = structuredClone(daemonSet);
  const { nodeSelector = {}, affinity } = copy.spec.template.spec;
  Reflect.deleteProperty(nodeSelector, key);
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  for (const term of required?.nodeSelectorTerms ?? [])
    term.matchExpressions &&= term.matchExpressions.map((it) =>
      // A term with no expression would match no node.
      it.key === key ? { key, operator: 'Exists' } : it,
    );
  return copy;
}

/** The spec with the recommended requests, which are by the container's name. */
export function resized(spec: PodSpec, recommended: readonly Recommendation[]): PodSpec {
  const sized = (container: Container): Container => {
    const { cpu, memoryMiB } = recommended.find((it) => it.container === container.name) ?? {};
    if (cpu === undefined || memoryMiB === undefined) return container;
    const requests = formatResources({ cpu: Math.round(cpu * 1000), memory: memoryMiB * MiB });
    const { resources } = container;
    return { ...container, resources: { ...resources, requests: { ...resources?.requests, ...requests } } };
  };
  return { ...spec, containers: spec.containers.map(sized), initContainers: spec.initContainers?.map(sized) };
}

/** The pod with this spec, marked so that the planner sizes its replacement likewise, and not by its template. */
export function asSized(pod: Pod, spec: PodSpec): Pod {
  const annotations = { ...pod.metadata.annotations, [ANNOTATION.vpaUpdates]: '' };
  const status = { phase: pod.status?.phase, conditions: pod.status?.conditions };
  return { ...pod, metadata: { ...pod.metadata, annotations }, spec, status };
}
