import { nodeClass, nodePool, requirement } from './builders.js';
import type { Json } from './cluster.js';

export function nodeClaim(name = 'claim', spec: object = {}): Json {
  const { template } = nodePool().spec;
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: { name },
    spec: { ...template.spec, ...spec },
  };
}

export function collectionOf({ apiVersion, kind }: Json): string {
  return `/apis/${apiVersion}/${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
}

const pool = (spec: object): Json => nodePool('pool', { spec });
const node = (nodeSpec: object): Json => nodePool('pool', { nodeSpec });
const requiring = (...requirements: object[]): Json => nodePool('pool', { requirements });
const labelled = (key: string, value = 'a'): Json => nodePool('pool', { labels: { [key]: value } });
const budget = (fields: object): Json => pool({ disruption: { consolidateAfter: '1m', budgets: [fields] } });
const ec2 = (spec: object): Json => nodeClass('class', spec);
const images = (amiFamily: string | undefined, ...terms: object[]): Json =>
  ec2({ amiFamily, amiSelectorTerms: terms });
const disk = (ebs: object): Json => ec2({ blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs }] });
const card = (networkCardIndex: number, deviceIndex: number, interfaceType = 'interface'): object => ({
  networkCardIndex,
  deviceIndex,
  interfaceType,
});
const ROOT = { rootVolume: true, ebs: { volumeSize: '20Gi' } };

/** Objects that the CRDs refuse, each with a part of Banister's message. */
export const REFUSED: [string, Json][] = [
  ['needs at least one value', requiring(requirement('team', 'In'))],
  ['need exactly one value', requiring(requirement('rank', 'Gt', '1', '2'))],
  ['need exactly one value', requiring(requirement('rank', 'Lte'))],
  ['need exactly one value', requiring(requirement('rank', 'Gte', '-1'))],
  ['need exactly one value', requiring(requirement('rank', 'Lt', 'five'))],
  ['minValues is larger', requiring({ ...requirement('team', 'In', 'a'), minValues: 2 })],
  ['minValues', requiring({ ...requirement('team', 'Exists'), minValues: 51 })],
  ['Unsupported value', requiring(requirement('team', 'Equals', 'a'))],
  ['should match', requiring(requirement('two words', 'Exists'))],
  ['may only use capacity-type', requiring(requirement('karpenter.sh/nodepool', 'Exists'))],
  ['may only use capacity-type', requiring(requirement('x.karpenter.sh/own', 'Exists'))],
  ['well-known karpenter.k8s.aws', requiring(requirement('karpenter.k8s.aws/instance-famly', 'Exists'))],
  ['hostname', requiring(requirement('kubernetes.io/hostname', 'Exists'))],
  ['hostname', labelled('kubernetes.io/hostname')],
  ['may only use capacity-type', labelled('karpenter.sh/nodepool')],
  ['well-known karpenter.k8s.aws', labelled('karpenter.k8s.aws/own')],
  ['should match', labelled('team', 'two words')],
  ['expireAfter', node({ expireAfter: '30d' })],
  ['terminationGracePeriod', node({ terminationGracePeriod: 'Never' })],
  ['effect', node({ taints: [{ key: 'a' }] })],
  ['value', node({ taints: [{ key: 'a', value: '', effect: 'NoSchedule' }] })],
  ['key', node({ startupTaints: [{ key: '', effect: 'NoSchedule' }] })],
  ['nodeClassRef.group', node({ nodeClassRef: { group: 'a/v1', kind: 'K', name: 'n' } })],
  ['nodeClassRef.name', node({ nodeClassRef: { group: 'a', kind: 'K', name: '' } })],
  ['requirements', node({ requirements: undefined })],
  ['limits.memory', pool({ limits: { memory: '10GB' } })],
  ['limits.cpu', pool({ limits: { cpu: 0.5 } })],
  ['weight', pool({ weight: 0 })],
  ['no limit but limits.nodes', pool({ replicas: 1, limits: { cpu: 1 } })],
  ['no limit but limits.nodes', pool({ replicas: 1, limits: { cpu: 1, nodes: 1 } })],
  ['cannot have a weight', pool({ replicas: 1, weight: 1 })],
  [
    'consolidationPolicy',
    pool({ disruption: { consolidateAfter: '0s', consolidationPolicy: 'WhenUnderutilized' } }),
  ],
  ['nodes', budget({ nodes: '101%' })],
  ['nodes', budget({ nodes: 5 })],
  ['both schedule and duration', budget({ schedule: '@daily' })],
  ['schedule', budget({ schedule: '* * * *', duration: '1h' })],
  ['duration', budget({ schedule: '@daily', duration: '30s' })],
  ['Duplicate value', budget({ reasons: ['Empty', 'Empty'] })],
  [
    'may only use capacity-type and',
    nodeClaim('c', { requirements: [requirement('karpenter.sh/x', 'Exists')] }),
  ],
  ['resources.requests.cpu', nodeClaim('c', { resources: { requests: { cpu: 'many' } } })],
  ['either role or instanceProfile', ec2({ instanceProfile: 'p' })],
  ['either role or instanceProfile', ec2({ role: undefined })],
  ['role', ec2({ role: '' })],
  ['amiFamily is needed', images(undefined, { id: 'ami-1' })],
  ['amiFamily must be AL2,', images('AL2023', { alias: 'al2@latest' })],
  ['amiFamily must be Bottlerocket', images('AL2', { alias: 'bottlerocket@v1' })],
  ['FAMILY@VERSION', images(undefined, { alias: 'ubuntu@latest' })],
  ['FAMILY@VERSION', images(undefined, { alias: 'al2023' })],
  ['only the version latest', images(undefined, { alias: 'windows2022@v1' })],
  ['the only term', images('AL2', { alias: 'al2@latest' }, { id: 'ami-1' })],
  ['id cannot be combined', images('AL2', { id: 'ami-1', name: 'n' })],
  ['alias cannot be combined', images('AL2', { alias: 'al2@latest', id: 'ami-1' })],
  ['each term needs one of', images('AL2', { owner: 'self' })],
  ['amiSelectorTerms', images('AL2')],
  ['subnetSelectorTerms', ec2({ subnetSelectorTerms: [] })],
  ['a key and a value', ec2({ subnetSelectorTerms: [{ tags: { a: '' } }] })],
  ['combine id with tags', ec2({ subnetSelectorTerms: [{ id: 'subnet-1', tags: { a: 'b' } }] })],
  ['combine name with', ec2({ securityGroupSelectorTerms: [{ name: 'n', tags: { a: 'b' } }] })],
  ['capacityReservationSelectorTerms', ec2({ capacityReservationSelectorTerms: [] })],
  ['combine id with', ec2({ capacityReservationSelectorTerms: [{ id: 'cr-1', ownerID: '123456789012' }] })],
  ['either id or name', ec2({ placementGroupSelector: { id: 'pg-1', name: 'n' } })],
  ['set by the controller', ec2({ tags: { 'kubernetes.io/cluster/a': 'owned' } })],
  ['set by the controller', ec2({ tags: { 'karpenter.sh/nodeclaim': 'a' } })],
  ['a tag needs a key', ec2({ tags: { '': 'a' } })],
  ['volumeSize or snapshotID', disk({ encrypted: true })],
  ['volumeSize', disk({ volumeSize: '500Mi' })],
  ['volumeSize', disk({ volumeSize: '59Ti' })],
  ['needs snapshotID', disk({ volumeSize: '1Gi', volumeInitializationRate: 100 })],
  ['only one volume', ec2({ blockDeviceMappings: [ROOT, ROOT] })],
  ['httpPutResponseHopLimit', ec2({ metadataOptions: { httpPutResponseHopLimit: 65 } })],
  ['connectionTracking', ec2({ connectionTracking: {} })],
  ['device 0 of card 0', ec2({ networkInterfaces: [card(1, 0)] })],
  ['same card and device', ec2({ networkInterfaces: [card(0, 0), card(0, 0)] })],
  [
    'only one efa-only',
    ec2({ networkInterfaces: [card(0, 0), card(0, 1, 'efa-only'), card(0, 2, 'efa-only')] }),
  ],
];

/** Odd objects that the CRDs accept. Finding the mistakes among them is the work of a policy. */
export const ACCEPTED: Json[] = [
  requiring(),
  requiring(requirement('rank', 'Gte', '0'), requirement('karpenter.sh/capacity-type', 'In', 'Spot')),
  requiring(requirement('karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz', 'Gt', '3000')),
  requiring(requirement('team', 'In', 'two words'), requirement('team', 'NotIn')),
  labelled('karpenter.k8s.aws/instance-family', ''),
  node({ expireAfter: 'Never', terminationGracePeriod: '1h30m' }),
  pool({ limits: { cpus: 10, memory: '1e9', pods: '+.5k' } }),
  pool({ replicas: 0, limits: {} }),
  pool({ replicas: 2, limits: { nodes: 3 } }),
  pool({ disruption: { consolidateAfter: 'Never', consolidationPolicy: 'Balanced', budgets: [] } }),
  budget({ schedule: '99 99 * * *', duration: '1h30m0s' }),
  budget({ nodes: '100%', schedule: '@midnight', duration: '90m' }),
  nodeClaim('c', { requirements: [requirement('karpenter.sh/nodepool', 'In', 'a')] }),
  ec2({ role: undefined, instanceProfile: 'p', kubelet: { maxPods: 20, notYetInvented: { a: [1] } } }),
  images('Custom', { alias: 'windows2025@latest' }),
  images('AL2023', { ssmParameter: '/a' }, { name: 'n', owner: 'self' }),
  ec2({ subnetSelectorTerms: [{ id: 'subnet-1', tags: { a: 'b' } }, { id: 'subnet-2' }] }),
  disk({ volumeSize: '59000Gi' }),
  disk({ volumeSize: '58Ti' }),
  disk({ snapshotID: 'snap-1', volumeInitializationRate: 300 }),
  ec2({ networkInterfaces: [card(0, 0), card(0, 1, 'efa-only'), card(1, 0, 'efa-only')] }),
];
