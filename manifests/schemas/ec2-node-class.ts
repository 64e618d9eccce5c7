import { ACCOUNT_ID, AMI_FAMILIES, MATCH_CRITERIA, RESERVATION_ID, SELECTORS } from './ec2-selectors.js';
import { conditions } from './kubernetes.js';
import {
  AGE_COLUMN,
  choice,
  column,
  conditionColumn,
  definition,
  flag,
  int32,
  int64,
  list,
  map,
  object,
  rules,
  text,
  timestamp,
  wide,
} from './openapi.js';

const SWITCH = ['enabled', 'disabled'];

/** Whole sizes up to the 64 TB that a volume can have. */
const VOLUME_SIZES = [
  '([1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000)Gi',
  '([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000)G',
  '([1-9]|[1-4][0-9]|5[0-8])Ti',
  '([1-9]|[1-5][0-9]|6[0-4])T',
];

const RESERVED_TAGS = [
  'eks:eks-cluster-name',
  'karpenter.sh/nodepool',
  'karpenter.sh/nodeclaim',
  'karpenter.k8s.aws/ec2nodeclass',
];

const volume = object(
  {
    volumeSize: text({
      description: 'A whole number of Gi, G, Ti or T.',
      pattern: `^(${VOLUME_SIZES.join('|')})$`,
    }),
    volumeType: choice(['gp3', 'gp2', 'io2', 'io1', 'st1', 'sc1', 'standard']),
    iops: int64(),
    throughput: int64(),
    encrypted: flag(),
    kmsKeyID: text(),
    deleteOnTermination: flag(),
    snapshotID: text(),
    volumeInitializationRate: int32({ minimum: 100, maximum: 300 }),
  },
  rules({
    'a volume needs volumeSize or snapshotID': 'has(self.volumeSize) || has(self.snapshotID)',
    'volumeInitializationRate needs snapshotID':
      "!has(self.volumeInitializationRate) || (has(self.snapshotID) && self.snapshotID != '')",
  }),
);

const blockDeviceMappings = list(object({ deviceName: text(), ebs: volume, rootVolume: flag() }), {
  description: 'The volumes of each instance. The one marked rootVolume holds the data of the kubelet.',
  maxItems: 50,
  ...rules({
    'only one volume can be the rootVolume': 'size(self.filter(v, has(v.rootVolume) && v.rootVolume)) < 2',
  }),
});

const metadataOptions = object(
  {
    httpEndpoint: choice(SWITCH, { default: 'enabled' }),
    httpProtocolIPv6: choice(SWITCH, { default: 'disabled' }),
    httpPutResponseHopLimit: int64({ default: 1, minimum: 1, maximum: 64 }),
    httpTokens: choice(['required', 'optional'], { default: 'required' }),
  },
  { description: 'The instance metadata service. The defaults keep pods away from it.', default: {} },
);

const networkInterface = object(
  {
    networkCardIndex: int32({ minimum: 0 }),
    deviceIndex: int32({ minimum: 0 }),
    interfaceType: choice(['interface', 'efa-only']),
  },
  { required: ['networkCardIndex', 'deviceIndex', 'interfaceType'] },
);

const networkInterfaces = list(networkInterface, {
  maxItems: 150,
  ...rules({
    'device 0 of card 0 must be listed, with the type interface':
      "size(self) == 0 || self.exists(n, n.networkCardIndex == 0 && n.deviceIndex == 0 && n.interfaceType == 'interface')",
    'two interfaces have the same card and device':
      'self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && a.deviceIndex == b.deviceIndex))',
    'a card can have only one efa-only interface':
      "self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b, a.networkCardIndex == b.networkCardIndex && b.interfaceType == 'efa-only'))",
  }),
});

const connectionTracking = object(
  {
    tcpEstablishedTimeout: int32({ minimum: 60, maximum: 432_000 }),
    udpStreamTimeout: int32({ minimum: 60, maximum: 180 }),
    udpTimeout: int32({ minimum: 30, maximum: 60 }),
  },
  { description: 'How long idle connections are tracked, in seconds.', minProperties: 1 },
);

const tags = map(text(), {
  description: 'Tags for the instances, volumes and launch templates.',
  ...rules({
    'a tag needs a key': "!('' in self)",
    'tags that start with kubernetes.io/cluster are set by the controller':
      "!self.exists(key, key.startsWith('kubernetes.io/cluster'))",
    ...Object.fromEntries(
      RESERVED_TAGS.map((tag) => [`the tag ${tag} is set by the controller`, `!('${tag}' in self)`]),
    ),
  }),
});

function familyAgreesWithAlias(family: string): [string, string] {
  const alias = family.toLowerCase();
  const usesAlias = `self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('${alias}@'))`;
  return [
    `with the alias ${alias}, amiFamily must be ${family}, Custom or left out`,
    `!has(self.amiFamily) || self.amiFamily in ['${family}', 'Custom'] || !${usesAlias}`,
  ];
}

const spec = object(
  {
    ...SELECTORS,
    amiFamily: choice([...AMI_FAMILIES, 'Custom'], { description: 'Decides how user data is written.' }),
    role: text({ description: 'The IAM role of the nodes.', minLength: 1 }),
    instanceProfile: text({
      description: 'An instance profile that you manage, instead of role.',
      minLength: 1,
    }),
    userData: text({ description: "Merged with the family's own start-up settings." }),
    kubelet: map(
      { 'x-kubernetes-preserve-unknown-fields': true },
      { description: 'Fields of the kubelet configuration.', 'x-kubernetes-preserve-unknown-fields': true },
    ),
    tags,
    blockDeviceMappings,
    instanceStorePolicy: choice(['RAID0'], { description: 'Uses local disks for ephemeral storage.' }),
    metadataOptions,
    associatePublicIPAddress: flag(),
    ipPrefixCount: int32({ minimum: 0 }),
    networkInterfaces,
    connectionTracking,
    cpuOptions: object({ nestedVirtualization: choice(SWITCH) }),
    detailedMonitoring: flag(),
    context: text({ description: 'Passed to EC2 Fleet as it is.' }),
  },
  {
    required: ['amiSelectorTerms', 'securityGroupSelectorTerms', 'subnetSelectorTerms'],
    ...rules({
      'needs either role or instanceProfile, not both': 'has(self.role) != has(self.instanceProfile)',
      'amiFamily is needed unless the image is chosen by an alias':
        'has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))',
      ...Object.fromEntries(AMI_FAMILIES.map(familyAgreesWithAlias)),
    }),
  },
);

const imageRequirement = object(
  { key: text(), operator: text(), values: list(text()) },
  { required: ['key', 'operator'] },
);

const image = object(
  { id: text(), name: text(), deprecated: flag(), requirements: list(imageRequirement) },
  { required: ['id', 'requirements'] },
);

const reservation = object(
  {
    id: RESERVATION_ID,
    ownerID: ACCOUNT_ID,
    availabilityZone: text(),
    instanceType: text(),
    instanceMatchCriteria: MATCH_CRITERIA,
    reservationType: choice(['default', 'capacity-block'], { default: 'default' }),
    state: choice(['active', 'expiring'], { default: 'active' }),
    interruptible: flag(),
    endTime: timestamp(),
  },
  { required: ['id', 'ownerID', 'availabilityZone', 'instanceType', 'instanceMatchCriteria'] },
);

const status = object({
  conditions: conditions(),
  amis: list(image),
  subnets: list(object({ id: text(), zone: text(), zoneID: text() }, { required: ['id', 'zone'] })),
  securityGroups: list(object({ id: text(), name: text() }, { required: ['id'] })),
  capacityReservations: list(reservation),
  instanceProfile: text(),
});

export const EC2_NODE_CLASS = definition({
  group: 'karpenter.k8s.aws',
  names: {
    kind: 'EC2NodeClass',
    plural: 'ec2nodeclasses',
    shortNames: ['ec2nc', 'ec2ncs'],
    categories: ['karpenter'],
  },
  schema: object({ spec, status }, { description: 'The EC2 settings of the nodes that refer to it.' }),
  columns: [conditionColumn('Ready'), AGE_COLUMN, wide(column('Role', '.spec.role'))],
});
