import fc from 'fast-check';
import { nodePool, requirement } from './builders.js';
import type { Json } from './cluster.js';

export const NAMESPACES = ['shop', 'batch-nightly', 'limited'];
export const SPOT_TAINT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };
const AWS = 'karpenter.k8s.aws/instance';

const maybe = <T>(...values: T[]) => fc.constantFrom<T | undefined>(undefined, ...values);

// No request is above a limit, or above the default limit of the LimitRange, so the API server takes them all.
const resources = fc.record({
  requests: fc.record({
    cpu: maybe<unknown>('100m', 0.5, '0', '1'),
    memory: maybe('128Mi', '1e9', '512m', '0'),
  }),
  limits: fc.record({ cpu: maybe('2'), memory: maybe('2Gi') }),
});
const sizedContainer = fc.constant({ requests: { cpu: '250m', memory: '256Mi' } });

const containers = (prefix: string, minLength: number, more: object = {}) =>
  fc.array(fc.oneof(resources, sizedContainer), { minLength, maxLength: minLength + 1 }).map((all) =>
    all.map((each, index) => ({
      name: prefix + index,
      image: 'example.com/app:1',
      resources: each,
      ...more,
    })),
  );

const nodeAffinity = (...matchExpressions: object[]) => ({
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
  },
});

const podSpec = fc.record({
  containers: containers('app', 1),
  initContainers: fc.oneof(containers('init', 0), containers('sidecar', 0, { restartPolicy: 'Always' })),
  tolerations: maybe<object[]>(
    [],
    [SPOT_TAINT],
    [{ operator: 'Exists' }],
    [{ key: SPOT_TAINT.key, operator: 'Exists' }],
    [{ ...SPOT_TAINT, effect: 'NoExecute' }],
  ),
  nodeSelector: maybe<object>(
    {},
    { 'karpenter.sh/capacity-type': 'spot' },
    { 'kubernetes.io/arch': 'arm64' },
    { team: 'none' },
  ),
  affinity: maybe({}, nodeAffinity(requirement('karpenter.sh/capacity-type', 'NotIn', 'spot'))),
  runtimeClassName: maybe(undefined, undefined, 'cheap'),
  terminationGracePeriodSeconds: maybe(30, 600),
});

const workloadParts = fc.record({
  kind: fc.constantFrom('Pod', 'Deployment', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob'),
  namespace: fc.constantFrom(...NAMESPACES),
  app: fc.constantFrom('covered', 'strict', 'bare'),
  replicas: maybe(0, 1, 2, 3, 10),
  annotations: maybe({}, { 'karpenter.sh/do-not-disrupt': 'true' }),
  spec: podSpec,
});

/** Valid workloads of every kind, good and bad. They have no name yet. */
export const workloads: fc.Arbitrary<Json> = workloadParts.map(
  ({ kind, namespace, app, replicas, annotations, spec }) => {
    const metadata = { labels: { app }, annotations };
    if (kind === 'Pod') return { apiVersion: 'v1', kind, metadata: { ...metadata, namespace }, spec };
    const head = { kind, metadata: { namespace } };
    const job = { template: { metadata, spec: { ...spec, restartPolicy: 'Never' } } };
    if (kind === 'Job') return { apiVersion: 'batch/v1', ...head, spec: job };
    if (kind === 'CronJob')
      return { apiVersion: 'batch/v1', ...head, spec: { schedule: '@daily', jobTemplate: { spec: job } } };
    const scale = kind === 'DaemonSet' ? {} : { replicas };
    return {
      apiVersion: 'apps/v1',
      ...head,
      spec: { ...scale, selector: { matchLabels: { app } }, template: { metadata, spec } },
    };
  },
);

const REQUIREMENTS = [
  requirement('karpenter.sh/capacity-type', 'In', 'spot'),
  requirement('karpenter.sh/capacity-type', 'In', 'on-demand'),
  requirement(`${AWS}-category`, 'In', 'c', 'm', 'r'),
  requirement(`${AWS}-generation`, 'Gt', '5'),
  requirement(`${AWS}-cpu`, 'Lte', '16'),
  requirement(`${AWS}-family`, 'In', 'm5', 'c6g', 'm99z'),
  requirement('node.kubernetes.io/instance-type', 'In', 'm6i.large', 'g5.xlarge'),
  requirement('kubernetes.io/arch', 'In', 'arm64'),
  requirement('topology.kubernetes.io/zone', 'In', 'us-east-1a'),
  requirement('topology.kubernetes.io/zone', 'In', 'eu-west-1a', 'eu-west-1b'),
];

/** Valid pools, good and bad. */
export const pools: fc.Arbitrary<Json> = fc
  .record({
    requirements: fc.subarray(REQUIREMENTS, { maxLength: 4 }),
    nodeSpec: fc.record({
      taints: maybe([SPOT_TAINT]),
      expireAfter: maybe('Never', '24h'),
      terminationGracePeriod: maybe('1h'),
    }),
    spec: fc.record({
      limits: maybe<object>(
        {},
        { cpu: 100 },
        { cpu: '9000' },
        { cpus: '10' },
        { cpu: '1e3', memory: '1000' },
      ),
      disruption: maybe<object>(
        { consolidationPolicy: 'WhenEmpty' },
        { budgets: [] },
        { budgets: [{ nodes: '0' }] },
        { budgets: [{ schedule: '99 99 * * *', duration: '1h' }] },
      ),
    }),
  })
  .map((options) => nodePool('', options));
