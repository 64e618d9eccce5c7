import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import type {
  KubeObject,
  Labels,
  Node,
  NodeSelectorRequirement,
  Pod,
  PodController,
  PodSpec,
} from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { formatResources } from '../../../policies/model/resources.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import { provision } from '../provision.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { Snapshot } from '../state/snapshot.js';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';

export const oneOf = (key: string, ...values: string[]): NodeSelectorRequirement => ({
  key,
  operator: 'In',
  values,
});

/** On-demand amd64 c, m and r types of generation 5 or later. */
export const GENERAL: NodeSelectorRequirement[] = [
  oneOf(LABEL.capacityType, 'on-demand'),
  oneOf(EC2_LABEL.category, 'c', 'm', 'r'),
  { key: EC2_LABEL.generation, operator: 'Gt', values: ['4'] },
  oneOf(LABEL.arch, 'amd64'),
];

type PoolOptions = Partial<Omit<NodePool['spec'], 'template'>> &
  Partial<NodePool['spec']['template']['spec']> & { labels?: Labels };

export function nodePool(name = 'default', options: PoolOptions = {}): NodePool {
  const { requirements = GENERAL, labels, taints, startupTaints, ...spec } = options;
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  const template = { metadata: { labels }, spec: { nodeClassRef, requirements, taints, startupTaints } };
  return { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name }, spec: { ...spec, template } };
}

export function sized(cpu: string, memory: string, spec: Partial<PodSpec> = {}, more = {}): PodSpec {
  const resources = { requests: { cpu, memory, ...more } };
  return { containers: [{ name: 'app', image: 'example.test/app:1', resources }], ...spec };
}

/** Replicas that kube-scheduler has found no node for. As in a watch cache, they share no objects. */
export function pendingPods(app: string, replicas: number, spec: PodSpec, namespace = 'shop'): Pod[] {
  const text = JSON.stringify({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace,
      labels: { app },
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: app, uid: app, controller: true }],
    },
    spec,
    status: {
      phase: 'Pending',
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
    },
  });
  return Array.from({ length: replicas }, (_, index) => {
    const pod = JSON.parse(text) as Pod;
    pod.metadata.name = `${app}-${index}`;
    return pod;
  });
}

export function boundTo(nodeName: string, pod: Pod): Pod {
  return { ...pod, spec: { ...pod.spec, nodeName }, status: { phase: 'Running' } };
}

export function daemonSet(name: string, spec: PodSpec): PodController {
  const template = { metadata: { labels: { app: name } }, spec };
  const selector = { matchLabels: { app: name } };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace: 'shop' },
    spec: { selector, template },
  };
}

/** A node that Banister does not own. */
export function foreignNode(name: string, cpu: string, labels: Labels = {}, spec: Node['spec'] = {}): Node {
  const metadata = { name, labels: { [LABEL.hostname]: name, ...labels } };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata,
    spec,
    status: { allocatable: { cpu, memory: '64Gi', pods: '110' } },
  };
}

/** A launch as the API holds it just after it is created. */
export function created({ nodeClaim }: PlannedNodeClaim, name: string): NodeClaim {
  return { ...nodeClaim, metadata: { ...nodeClaim.metadata, name } };
}

/** A launch as the API holds it once its node is initialized. */
export function running(launch: PlannedNodeClaim, name: string): [NodeClaim, Node] {
  const providerID = `aws:///${launch.zone}/i-${name}`;
  const labels = {
    ...launch.nodeClaim.metadata.labels,
    [LABEL.hostname]: name,
    [LABEL.instanceType]: launch.instanceType,
    [LABEL.zone]: launch.zone,
    [LABEL.capacityType]: launch.capacityType,
    [LABEL.initialized]: 'true',
  };
  const allocatable = formatResources(launch.allocatable);
  const spec = { providerID, taints: launch.nodeClaim.spec.taints };
  return [
    {
      ...launch.nodeClaim,
      metadata: { ...launch.nodeClaim.metadata, name, labels },
      status: { providerID, allocatable },
    },
    { apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, spec, status: { allocatable } },
  ];
}

export function planFor(
  objects: (KubeObject | KubeObject[])[],
  overrides: Partial<Snapshot> = {},
): ProvisionPlan {
  return provision(snapshotOf(objects.flat(), overrides));
}

export function priceOf({ launches }: ProvisionPlan): number {
  return launches.reduce((total, { pricePerHour }) => total + pricePerHour, 0);
}
