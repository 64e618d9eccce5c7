// Pools, node classes and workloads with the faults that people make, in any mixture.
import fc from 'fast-check';
import { ANNOTATION, LABEL } from '../model/labels.js';
import { EC2_LABEL } from '../providers/aws/labels.js';
import { budget, pool, requirement, SIZED, workload } from './objects.js';
import { nodeClass, ON_DEMAND, SPOT, types, zones } from './pools.js';

/** The first value is the usual one. */
const mostly = (usual, ...others) =>
  fc.oneof(
    { arbitrary: fc.constant(usual), weight: 2 },
    { arbitrary: fc.constantFrom(...others), weight: 1 },
  );
const some = (key, ...values) =>
  fc.subarray(values, { minLength: 1, maxLength: 3 }).map((listed) => [requirement(key, 'In', ...listed)]);

const SPOT_TAINT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };
const OTHER_TAINT = { key: 'spot', value: 'true', effect: 'NoSchedule' };
const GPU_TAINT = { key: 'nvidia.com/gpu', effect: 'NoSchedule' };
const SPREADS_OTHERS = {
  maxSkew: 1,
  topologyKey: LABEL.zone,
  whenUnsatisfiable: 'ScheduleAnyway',
  labelSelector: { matchLabels: { app: 'other' } },
};
const GENERAL = requirement(EC2_LABEL.category, 'In', 'c', 'm', 'r');

const selections = fc.oneof(
  some(LABEL.instanceType, 'm6i.large', 'c7g.xlarge', 't3.micro', 'i3.large', 'x2idn.16xlarge'),
  some(LABEL.instanceType, 'g5.xlarge', 'g6e.2xlarge', 'inf2.xlarge', 'm5.large', 'p5.48xlarge'),
  some(EC2_LABEL.family, 'm5', 'c6g', 'r7i', 't4g', 'i4i'),
  some(EC2_LABEL.family, 'g4dn', 'g5', 'g6', 'g6e', 'g4ad', 'trn1'),
  some(EC2_LABEL.category, 'c', 't', 'g', 'p', 'z'),
  some(EC2_LABEL.gpuName, 'l4', 'a10g', 't4'),
  some(EC2_LABEL.size, 'nano', 'medium', '9xlarge', 'metal'),
  some(EC2_LABEL.cpu, '1', '36', '192'),
  some('beta.kubernetes.io/instance-type', 'm5.large', 'c5.large', 'r5.large'),
  fc.constantFrom(
    [],
    [GENERAL],
    [requirement(EC2_LABEL.family, 'In', 'g6'), requirement(EC2_LABEL.gpuCount, 'In', '1')],
    [{ ...requirement(EC2_LABEL.family, 'In', 'm5', 'c5', 'r5'), minValues: 3 }],
    [
      { ...requirement(EC2_LABEL.family, 'Exists'), minValues: 40 },
      requirement(EC2_LABEL.category, 'In', 'c'),
    ],
  ),
);

/** To correct one of these narrows the pool, so the rest of its pool is sound. */
const slips = fc.constantFrom(
  [requirement('instance-category', 'In', 'c', 'm', 'r'), requirement('instance-generation', 'Gt', '5')],
  [GENERAL, requirement('kubernetes.io/arc', 'In', 'amd64')],
  [GENERAL, requirement(LABEL.arch, 'In', 'arm64', 'x86_64')],
  [ON_DEMAND, types('m5.large', 'c5.larg')],
);

const requirements = fc.oneof(
  { arbitrary: slips, weight: 1 },
  {
    arbitrary: fc
      .tuple(
        fc.constantFrom(
          [],
          [SPOT],
          [ON_DEMAND],
          [requirement(LABEL.capacityType, 'In', 'spot', 'on-demand')],
        ),
        selections,
        mostly([], [requirement(LABEL.arch, 'In', 'amd64')]),
        mostly([], [zones('us-east-1a')], [zones('us-east-1a', 'us-east-1b')]),
      )
      .map((parts) => parts.flat()),
    weight: 8,
  },
);

const protections = mostly(
  {},
  { [ANNOTATION.doNotDisrupt]: 'true' },
  { [ANNOTATION.doNotDisrupt]: 'yes' },
  { 'karpenter.sh/do-not-evict': 'true' },
  { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' },
);

const pools = fc
  .record({
    requirements,
    labels: mostly({}, { team: 'a' }),
    annotations: protections,
    limits: mostly(
      { cpu: 1000 },
      { cpus: 1000 },
      { 'nvidia.com/gpu': 8 },
      { cpu: 1000, memory: 8000 },
      { cpu: 1 },
    ),
    budgets: mostly([{ nodes: '10%' }], [{ nodes: '0' }], [], [{ nodes: '0', reasons: ['Drifted'] }]),
    template: fc.record({
      taints: mostly([], [SPOT_TAINT], [OTHER_TAINT], [GPU_TAINT], [{ ...SPOT_TAINT, value: 'cheap' }]),
      expireAfter: mostly('720h', 'Never'),
      terminationGracePeriod: mostly('1h', undefined),
    }),
  })
  .map(({ annotations, budgets, ...rest }) => {
    const made = pool('main', { ...rest, disruption: { budgets } });
    made.spec.template.metadata.annotations = annotations;
    return made;
  });

const classes = fc
  .record({
    metadataOptions: mostly({}, { httpTokens: 'optional' }, { httpPutResponseHopLimit: 2 }),
    associatePublicIPAddress: mostly(undefined, true),
    blockDeviceMappings: mostly(undefined, [{ deviceName: '/dev/xvda', ebs: { volumeSize: '50Gi' } }]),
  })
  .map((spec) => nodeClass(spec));

const workloads = (name) =>
  fc
    .record({
      kind: mostly('Deployment', 'StatefulSet'),
      namespace: fc.constantFrom('shop', 'batch-1'),
      replicas: fc.integer({ min: 1, max: 3 }),
      pdb: mostly(
        undefined,
        { maxUnavailable: 1 },
        { maxUnavailable: 0 },
        { minAvailable: 2 },
        { maxUnavailable: '100%' },
      ),
      resources: mostly(
        SIZED,
        {},
        { requests: { cpu: '100', memory: '1Gi' } },
        { ...SIZED, limits: { 'nvidia.com/gpu': 1 } },
      ),
      inner: protections,
      outer: protections,
      spec: fc.record({
        tolerations: mostly([], [SPOT_TAINT], [OTHER_TAINT], [{ operator: 'Exists' }, SPOT_TAINT]),
        nodeSelector: mostly(
          undefined,
          { [LABEL.capacityType]: 'spot' },
          { team: 'a' },
          { [EC2_LABEL.category]: 'g' },
        ),
        topologySpreadConstraints: mostly(undefined, [SPREADS_OTHERS]),
        terminationGracePeriodSeconds: mostly(30, 600),
      }),
    })
    .map(({ kind, namespace, replicas, pdb, resources, inner, outer, spec }) => {
      const containers = [{ name: 'app', image: 'example.test/app:1', resources }];
      const made = workload({
        kind,
        name,
        replicas,
        spec: { ...spec, containers },
        meta: { namespace, annotations: outer },
      });
      made.spec.template.metadata = { labels: { app: name, version: '1.4.2' }, annotations: inner };
      return pdb ? [made, budget({ ...pdb, selector: made.spec.selector }, name, { namespace })] : [made];
    });

const SPARE_POOL = pool('spare', {
  requirements: [ON_DEMAND, GENERAL],
  limits: { cpu: 1000 },
  template: { terminationGracePeriod: '1h' },
});

/** The objects of a repository. The first is a pool. */
export const faultyObjects = fc
  .tuple(pools, classes, mostly([], [SPARE_POOL]), workloads('web'), workloads('worker'))
  .map((parts) => JSON.parse(JSON.stringify(parts.flat())));
