// A cluster too large to load into a real API server within a benchmark's time, with objects of real size.
import { formatResources } from '../../../policies/model/resources.js';
import { catalogFor } from '../../../policies/providers/aws/catalog.js';
import { embeddedMarket } from '../../../policies/providers/aws/market.js';
import { nodePool } from '../../support/builders.js';
import type { Json } from '../../support/cluster.js';

export const NODES = 2000;
export const PODS = 50_000;
export const PENDING = 1000;
export const WORKLOADS = 2500;
const CREATED = new Date(Date.now() - 86_400_000).toISOString();
const TYPE = catalogFor(embeddedMarket()).byName.get('m5.4xlarge')!;
const SIZE = { capacity: formatResources(TYPE.capacity), allocatable: formatResources(TYPE.allocatable) };

export const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const isTrue = (type: string) => ({
  type,
  status: 'True',
  reason: type,
  message: '',
  lastTransitionTime: CREATED,
});
const MANAGED_FIELDS = times(2, (index) => ({
  manager: `manager-${index}`,
  fieldsV1: Object.fromEntries(times(40, (field) => [`f:someFieldName${field}`, { '.': {} }])),
}));

export function metadata(name: string, more: object = {}): Json {
  const uid = `${name}-0000-0000-0000`.padEnd(36, '0');
  return {
    name,
    uid,
    resourceVersion: '1',
    generation: 1,
    creationTimestamp: CREATED,
    managedFields: MANAGED_FIELDS,
    ...more,
  };
}

function nodeLabels(index: number): Json {
  return {
    ...TYPE.labels,
    'kubernetes.io/hostname': `node-${index}`,
    'topology.kubernetes.io/zone': `us-east-1${'abc'[index % 3]}`,
    'karpenter.sh/capacity-type': 'on-demand',
    'karpenter.sh/nodepool': 'default',
    'karpenter.k8s.aws/ec2nodeclass': 'default',
    'karpenter.sh/registered': 'true',
    'karpenter.sh/initialized': 'true',
  };
}

export function node(index: number): Json {
  const images = times(40, (image) => ({
    names: [`example.com/image-${image}@sha256:${'a'.repeat(64)}`],
    sizeBytes: 1e8,
  }));
  return {
    metadata: metadata(`node-${index}`, { labels: nodeLabels(index) }),
    spec: { providerID: `aws:///zone/i-${index}` },
    status: { ...SIZE, conditions: [isTrue('Ready')], images },
  };
}

export function claim(index: number): Json {
  const { spec } = nodePool().spec.template;
  const types = {
    key: 'node.kubernetes.io/instance-type',
    operator: 'In',
    values: [TYPE.name, ...times(59, (n) => `x${n}.4xlarge`)],
  };
  const conditions = ['Launched', 'Registered', 'Initialized', 'Ready'].map(isTrue);
  return {
    metadata: metadata(`claim-${index}`, { labels: nodeLabels(index) }),
    spec: { ...spec, requirements: [...spec.requirements, types] },
    status: { ...SIZE, providerID: `aws:///zone/i-${index}`, nodeName: `node-${index}`, conditions },
  };
}

export function pod(index: number, workload = index % WORKLOADS): Json {
  const app = `app-${workload}`;
  const owner = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    name: `${app}-5d8f7`,
    uid: app,
    controller: true,
  };
  const container = {
    name: 'app',
    image: `example.com/${app}:1`,
    env: times(12, (variable) => ({ name: `SETTING_${variable}`, value: `value-${workload}-${variable}` })),
    resources: {
      requests: { cpu: `${300 + (workload % 30) * 20}m`, memory: `${512 + (workload % 7) * 256}Mi` },
    },
    volumeMounts: [
      { name: `kube-api-access-${index}`, mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' },
    ],
  };
  const tolerations = ['not-ready', 'unreachable'].map((key) => ({
    key: `node.kubernetes.io/${key}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: 300,
  }));
  const isBound = index < PODS;
  const running = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'].map(isTrue);
  return {
    metadata: metadata(`${owner.name}-${index}`, {
      namespace: `team-${workload % 200}`,
      labels: { app, 'pod-template-hash': '5d8f7' },
      ownerReferences: [owner],
    }),
    spec: {
      containers: [container],
      tolerations,
      volumes: [{ name: `kube-api-access-${index}`, projected: {} }],
      ...(isBound && { nodeName: `node-${index % NODES}` }),
    },
    status: isBound
      ? { phase: 'Running', startTime: CREATED, conditions: running }
      : {
          phase: 'Pending',
          conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
        },
  };
}
