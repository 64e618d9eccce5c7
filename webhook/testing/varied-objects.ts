// Objects that an API server could pass to a validating webhook: every field has its type, and none that is required is missing.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parse } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import {
  deployment,
  disruptionBudget,
  namespace,
  nodeClass,
  nodePool,
  requirement,
} from '../../e2e/support/builders.js';
import type { Json } from '../../e2e/support/cluster.js';

const ZONE = 'topology.kubernetes.io/zone';
const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
const SPOT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };

const { spec: production } = parse(readFileSync(packagePath('policies/presets/production.yaml'), 'utf8'));

export const EVERY_RULE: Json[] = [
  ...production.rules.map((rule: Json) => ({ ...rule, mode: undefined })),
  { name: 'defaulted', podRequests: { limits: ['memory'], defaults: { cpu: '10m' } } },
  { name: 'spread', zoneSpread: { defaults: {} } },
  {
    name: 'pinned',
    capacityGate: { capacityTypes: ['spot'], nodePools: ['gpu-*'], accelerators: true, pin: true },
  },
  { name: 'capped', nodePoolLimits: { required: ['cpu'], max: { cpu: '10' }, defaults: { cpu: '9' } } },
  { name: 'cheap', nodePoolCost: { maxPerPool: 100, maxTotal: 250 } },
  { name: 'tagged', nodeClassTags: { required: ['team'] } },
  { name: 'custom', cel: { kinds: ['Pod', 'NodePool'], expression: 'has(object.metadata.labels)' } },
];

const SELECTOR = { matchLabels: { app: 'api' }, matchExpressions: [requirement('tier', 'NotIn', 'db')] };
const POD_TERM = {
  topologyKey: ZONE,
  labelSelector: SELECTOR,
  namespaces: ['default'],
  matchLabelKeys: ['app'],
};
const POD_AFFINITY = {
  requiredDuringSchedulingIgnoredDuringExecution: [POD_TERM],
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: POD_TERM }],
};
const NODE_TERM = {
  matchExpressions: [
    requirement(ZONE, 'In', 'us-east-1a', 'us-east-1b'),
    requirement('karpenter.k8s.aws/instance-cpu', 'Gt', '1'),
  ],
  matchFields: [requirement('metadata.name', 'NotIn', 'node')],
};
const RESOURCES = { requests: { cpu: '1', memory: '1Gi' }, limits: { memory: '1Gi', 'nvidia.com/gpu': '1' } };
const CONTAINER = {
  name: 'app',
  image: 'a:1',
  resources: RESOURCES,
  ports: [{ containerPort: 80, hostPort: 80 }],
};
const METADATA = {
  name: 'api',
  namespace: 'default',
  creationTimestamp: '2026-01-01T00:00:00Z',
  labels: { app: 'api' },
  annotations: { 'karpenter.sh/do-not-disrupt': '1h', 'helm.sh/hook': 'test' },
  ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'api-1', uid: 'a', controller: true }],
};
const POD_SPEC = {
  containers: [CONTAINER],
  initContainers: [{ ...CONTAINER, restartPolicy: 'Always' }],
  resources: { requests: { cpu: '2' }, limits: { cpu: '4' } },
  nodeSelector: { 'kubernetes.io/arch': 'amd64' },
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [NODE_TERM] },
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: NODE_TERM }],
    },
    podAffinity: POD_AFFINITY,
    podAntiAffinity: POD_AFFINITY,
  },
  tolerations: [{ ...SPOT, operator: 'Equal' }],
  topologySpreadConstraints: [
    {
      topologyKey: ZONE,
      maxSkew: 1,
      minDomains: 2,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: SELECTOR,
    },
  ],
  volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
  runtimeClassName: 'sandboxed',
  terminationGracePeriodSeconds: 300,
};

function workloadsOf(podSpec: object): Json[] {
  const template = {
    metadata: { labels: METADATA.labels, annotations: METADATA.annotations },
    spec: podSpec,
  };
  const made = (apiVersion: string, kind: string, spec: object): Json => ({
    apiVersion,
    kind,
    metadata: METADATA,
    spec,
  });
  return [
    made('v1', 'Pod', podSpec),
    ...['Deployment', 'StatefulSet'].map((kind) =>
      made('apps/v1', kind, { replicas: 3, selector: SELECTOR, template }),
    ),
    made('apps/v1', 'DaemonSet', { selector: SELECTOR, template }),
    made('batch/v1', 'Job', { parallelism: 2, template }),
    made('batch/v1', 'CronJob', { jobTemplate: { spec: { template } } }),
  ];
}

const POOL = nodePool('general', {
  labels: { team: 'a' },
  requirements: [
    requirement(CAPACITY_TYPE, 'In', 'spot', 'on-demand'),
    { ...requirement('karpenter.k8s.aws/instance-family', 'In', 'm5', 'g5'), minValues: 2 },
    requirement('karpenter.k8s.aws/instance-generation', 'Gt', '4'),
  ],
  nodeSpec: { taints: [SPOT], startupTaints: [SPOT], expireAfter: '720h', terminationGracePeriod: '1h' },
  spec: {
    limits: { cpu: '100', 'nvidia.com/gpu': 4 },
    weight: 1,
    disruption: {
      consolidateAfter: '0s',
      budgets: [{ nodes: '0', schedule: '0 9 * * *', duration: '8h', reasons: ['Drifted'] }],
    },
  },
});

const NODE_CLASS = nodeClass('default', {
  tags: { team: 'a' },
  kubelet: { maxPods: 110, kubeReserved: { cpu: '1' }, evictionHard: { 'memory.available': '5%' } },
  metadataOptions: { httpTokens: 'required', httpPutResponseHopLimit: 1 },
  blockDeviceMappings: [
    { deviceName: '/dev/xvda', rootVolume: true, ebs: { volumeSize: '20Gi', encrypted: true } },
  ],
});

const BUDGETS = [{ minAvailable: 2 }, { maxUnavailable: '10%' }].map((spec) =>
  disruptionBudget('api', { ...spec, selector: SELECTOR }),
);

const JUDGED = [
  ...workloadsOf(POD_SPEC),
  ...workloadsOf({ containers: [CONTAINER], nodeName: 'node' }).slice(0, 2),
  deployment('api', { replicas: 2 }),
  ...BUDGETS,
  POOL,
  POOL,
  NODE_CLASS,
];

const FACTS = [
  ...JUDGED,
  namespace('default', { team: 'a' }),
  {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'node', labels: { [CAPACITY_TYPE]: 'spot' } },
    spec: { taints: [SPOT] },
    status: { allocatable: { cpu: '4', pods: '110' } },
  },
  {
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: METADATA,
    spec: { limits: ['Container', 'Pod'].map((type) => ({ type, max: { cpu: '8' }, min: { cpu: '1m' } })) },
  },
  {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'sandboxed' },
    overhead: { podFixed: { cpu: '1' } },
    scheduling: { nodeSelector: { team: 'a' }, tolerations: [SPOT] },
  },
  {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: METADATA,
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' },
      minReplicas: 2,
      maxReplicas: 5,
    },
  },
];

/** By path, with list indexes left out. Validation refuses an object without these, or defaults fill them in. */
const REQUIRED = new RegExp(
  [
    '^(metadata|spec)$',
    '(^|\\.)(apiVersion|kind|name|uid|namespace)$',
    '\\.(template|jobTemplate|spec|containers|nodeSelectorTerms|preference|podAffinityTerm|weight|claimName)$',
    '\\.(topologyKey|maxSkew|whenUnsatisfiable|containerPort|scaleTargetRef|maxReplicas|type|nodes)$',
    '\\.(nodeClassRef|group|requirements|amiSelectorTerms|subnetSelectorTerms|securityGroupSelectorTerms)$',
    '(Expressions|Fields|requirements|[tT]aints)\\.(key|operator|effect)$',
  ].join('|'),
);
const NEVER_EMPTY = /\.(containers|nodeSelectorTerms|amiSelectorTerms)$/;
const FIXED = /^(apiVersion|kind)$|Timestamp$|\.effect$|\.whenUnsatisfiable$/;
const FREE_KEYS = /\.(labels|annotations|matchLabels|nodeSelector|tags)$/;
const QUANTITIES =
  /\.(requests|limits|max|min|podFixed|allocatable|kubeReserved)\.[^.]+(\.com\/gpu)?$|volumeSize$/;

const WORDS = [
  '',
  'a',
  '0',
  '-1',
  '100%',
  '0%',
  'constructor',
  'toString',
  'spot',
  'reserved',
  'Never',
  '99 99 * * *',
  'm5.large',
  'x9z',
  'eu-west-1a',
  'kubernetes.io/hostname',
  'karpenter.sh/nodepool',
  'node.kubernetes.io/instance-type',
  CAPACITY_TYPE,
  ZONE,
];
const AMOUNTS = ['0', '1n', '512m', '0.5', '1e9', '8Ei', '1e400', '9223372036854775807'];

function pick<Item>(items: readonly Item[], choice: number): Item {
  return items[choice % items.length]!;
}

/** Another value of the same type, or nothing to leave the field out. */
function varied(value: Json, path: string, isItem: boolean, choice: number): Json {
  const mayGo = !isItem && !REQUIRED.test(path);
  if (mayGo && choice % 3 === 0) return undefined;
  const next = Math.floor(choice / 3);
  if (FIXED.test(path)) return value;
  if (Array.isArray(value)) return next % 2 && !NEVER_EMPTY.test(path) ? [] : [...value, ...copied(value)];
  if (FREE_KEYS.test(path)) return { ...value, [pick(WORDS.slice(1), next)]: 'a' };
  if (path.endsWith('.operator'))
    return pick(
      path.includes('tolerations') ? ['Exists', ''] : ['In', 'NotIn', 'Exists', 'DoesNotExist'],
      next,
    );
  if (QUANTITIES.test(path) && typeof value !== 'object') return pick(AMOUNTS, next);
  if (typeof value === 'string') return pick(WORDS, next);
  if (typeof value === 'number') return pick([0, 1, 2, 2 ** 31 - 1], next);
  return typeof value === 'boolean' ? !value : value;
}

function copied(value: Json): Json {
  return JSON.parse(JSON.stringify(value));
}

function placesIn(parent: Json, path = ''): { parent: Json; key: string; path: string }[] {
  if (typeof parent !== 'object' || parent === null) return [];
  return Object.keys(parent).flatMap((key) => {
    const inner = Array.isArray(parent) ? path : `${path}${path && '.'}${key}`;
    return [{ parent, key, path: inner }, ...placesIn(parent[key], inner)];
  });
}

function edited(sample: Json, edits: [place: number, choice: number][]): Json {
  const object = copied(sample);
  const places = placesIn(object);
  for (const [place, choice] of edits) {
    const { parent, key, path } = pick(places, place);
    if (parent[key] !== undefined) parent[key] = varied(parent[key], path, Array.isArray(parent), choice);
  }
  return copied(object);
}

const anyNumber = fc.noBias(fc.nat());
const edits = fc.array(fc.tuple(anyNumber, anyNumber), { maxLength: 10 });

/** Two versions of one object. */
export const variedObject = fc
  .tuple(fc.constantFrom(...JUDGED), edits, edits)
  .map(([sample, first, second]) => [edited(sample, first), edited(sample, second)]);

export const variedCluster = fc
  .tuple(
    ...FACTS.map((sample) =>
      fc.option(
        edits.map((changes) => edited(sample, changes)),
        { freq: 3 },
      ),
    ),
  )
  .map((objects) => objects.filter((object) => object !== null));
