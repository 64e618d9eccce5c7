// Valid objects that are large in one way each, for tests and benchmarks.
import { LIMITS } from '../../policies/model/limits.js';
import { deployment, nodePool, requirement } from './builders.js';
import type { Json } from './cluster.js';

export const times = <Item>(amount: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: amount }, (_, index) => make(index));

const mapOf = (amount: number, prefix: string, value = 'v'): Record<string, string> =>
  Object.fromEntries(times(amount, (index) => [`${prefix}${index}`, value]));

export const requiring = (...terms: object[][]): Json => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })),
      },
    },
  },
});

const SIZED = { requests: { cpu: '1m', memory: '1Mi' } };
const container = (name: string, more: object = {}): Json => ({
  name,
  image: 'a',
  resources: SIZED,
  ...more,
});
const avoiding = (index: number): Json => requirement('example.com/rack', 'NotIn', `r${index}`);
/** Each is another search of the catalog, and finds nothing. */
const ofMemory = (index: number): Json =>
  requirement('karpenter.k8s.aws/instance-memory', 'Gt', String(100_000_000 + index));
const podTerm = (index: number): Json => ({
  topologyKey: 'topology.kubernetes.io/zone',
  labelSelector: { matchExpressions: [requirement('app', 'NotIn', `other-${index}`)] },
});

export interface Shape {
  name: string;
  /** A size that the API server stores, and that is past the limit if there is one. */
  large: number;
  /** The largest size within the limits. */
  limit?: number;
  /** More of a pod's spec. */
  podSpec(size: number): Json;
  labels?(size: number): Record<string, string>;
}

export const POD_SHAPES: Shape[] = [
  {
    name: 'affinity expressions',
    large: 5000,
    // Room is left for the expression that a capacity gate adds.
    limit: LIMITS.nodeExpressions.most - 1,
    podSpec: (size) => requiring(times(size, avoiding)),
  },
  {
    name: 'selector keys by terms',
    large: 3000,
    limit: LIMITS.nodeTerms.most,
    podSpec: (size) => ({
      nodeSelector: mapOf(size, 'k'),
      ...requiring(...times(size, (index) => [avoiding(index)])),
    }),
  },
  {
    name: 'affinity terms',
    large: 10_000,
    limit: LIMITS.nodeTerms.most,
    podSpec: (size) => requiring(...times(size, (index) => [ofMemory(index)])),
  },
  {
    name: 'affinity values',
    large: 50_000,
    limit: LIMITS.nodeValues.most - 1,
    podSpec: (size) =>
      requiring([
        { key: 'node.kubernetes.io/instance-type', operator: 'NotIn', values: times(size, (it) => `t${it}`) },
      ]),
  },
  {
    name: 'spreads',
    large: 1500,
    limit: LIMITS.spreads.most,
    podSpec: (size) => ({
      topologySpreadConstraints: times(size, (index) => ({
        ...podTerm(index),
        topologyKey: `example.com/k${index}`,
        maxSkew: 1,
        whenUnsatisfiable: 'ScheduleAnyway',
      })),
    }),
  },
  {
    name: 'preferences',
    large: 1000,
    limit: LIMITS.nodePreferences.most,
    podSpec: (size) => ({
      affinity: {
        nodeAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: times(size, (index) => ({
            weight: 1 + (index % 100),
            preference: { matchExpressions: [requirement(`example.com/k${index}`, 'Exists')] },
          })),
        },
      },
    }),
  },
  {
    name: 'pod affinity terms',
    large: 3000,
    limit: LIMITS.podAffinity.most,
    podSpec: (size) => ({
      affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: times(size, podTerm) } },
    }),
  },
  {
    name: 'pod anti-affinity terms',
    large: 3000,
    limit: LIMITS.podAntiAffinity.most,
    podSpec: (size) => ({
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: times(size, podTerm) } },
    }),
  },
  {
    name: 'tolerations',
    large: 20_000,
    // Kubernetes adds two.
    limit: LIMITS.tolerations.most - 2,
    podSpec: (size) => ({ tolerations: times(size, (index) => ({ key: `t${index}`, operator: 'Exists' })) }),
  },
  {
    name: 'containers',
    large: 5000,
    limit: LIMITS.containers.most,
    podSpec: (size) => ({ containers: times(size, (index) => container(`c${index}`)) }),
  },
  {
    name: 'containers with no requests',
    large: 10_000,
    limit: LIMITS.containers.most,
    podSpec: (size) => ({ containers: times(size, (index) => ({ name: `c${index}`, image: 'a' })) }),
  },
  {
    name: 'sidecars, each with its own resource',
    large: 3000,
    limit: LIMITS.resources.most - 2,
    podSpec: (size) => ({
      initContainers: times(size, (index) =>
        container(`i${index}`, {
          restartPolicy: 'Always',
          resources: { ...SIZED, limits: { [`example.com/r${index}`]: '1' } },
        }),
      ),
    }),
  },
  {
    name: 'resources',
    large: 10_000,
    limit: LIMITS.resources.most - 2,
    podSpec: (size) => ({
      containers: [container('app', { resources: { ...SIZED, limits: mapOf(size, 'example.com/r', '1') } })],
    }),
  },
  {
    name: 'host ports',
    large: 20_000,
    limit: LIMITS.hostPorts.most,
    podSpec: (size) => ({
      containers: [
        container('app', { ports: times(size, (it) => ({ containerPort: it + 1, hostPort: it + 1 })) }),
      ],
    }),
  },
  {
    name: 'volume claims',
    large: 10_000,
    limit: LIMITS.volumes.most,
    podSpec: (size) => ({
      volumes: times(size, (it) => ({ name: `v${it}`, persistentVolumeClaim: { claimName: `v${it}` } })),
    }),
  },
  {
    name: 'labels',
    large: 30_000,
    limit: LIMITS.labels.most - 1,
    podSpec: () => ({}),
    labels: (size) => mapOf(size, 'l'),
  },
  {
    name: 'environment variables',
    large: 50_000,
    podSpec: (size) => ({
      containers: [container('app', { env: times(size, (it) => ({ name: `E${it}` })) })],
    }),
  },
  {
    name: '"<" in the environment',
    large: 1_500_000,
    podSpec: (size) => ({
      containers: [container('app', { env: [{ name: 'A', value: '<'.repeat(size) }] })],
    }),
  },
];

export function podShape(name: string): Shape {
  const shape = POD_SHAPES.find((it) => it.name === name);
  if (!shape) throw new Error(`no shape is named ${name}`);
  return shape;
}

export function largeDeployment(shape: Shape, size = shape.large, replicas = 1): Json {
  const made = deployment('large', { replicas, podSpec: shape.podSpec(size) });
  Object.assign(made.spec.template.metadata.labels, shape.labels?.(size));
  return made;
}

const BOUNDED = { limits: { cpu: '1000' } };
const ZONE = 'topology.kubernetes.io/zone';

export const POOL_SHAPES: { name: string; large: number; limit: number; pool(size: number): Json }[] = [
  {
    name: 'values in a pool',
    large: 50_000,
    limit: LIMITS.poolValues.most,
    pool: (size) =>
      nodePool('large', {
        spec: BOUNDED,
        requirements: times(100, (index) => ({
          key: 'node.kubernetes.io/instance-type',
          operator: 'In',
          values: times(size / 100, (it) => `m5.x${index}x${it}`),
        })),
      }),
  },
  {
    name: 'zones in a pool',
    large: 5000,
    limit: LIMITS.poolZones.most,
    pool: (size) =>
      nodePool('large', {
        spec: BOUNDED,
        requirements: [{ key: ZONE, operator: 'In', values: times(size, (it) => `eu-west-${it}a`) }],
      }),
  },
  {
    name: 'taints in a pool',
    large: 10_000,
    limit: LIMITS.poolTaints.most,
    pool: (size) =>
      nodePool('large', {
        spec: BOUNDED,
        nodeSpec: { taints: times(size, (it) => ({ key: `t${it}`, effect: 'NoSchedule' })) },
      }),
  },
  {
    name: 'limits in a pool',
    large: 10_000,
    limit: LIMITS.poolLimits.most,
    pool: (size) => nodePool('large', { spec: { limits: { ...mapOf(size - 1, 'r', '1'), cpu: '1000' } } }),
  },
];
