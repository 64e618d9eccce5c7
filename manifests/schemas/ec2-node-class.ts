import { anyText, choice, flag, list, map, object, text } from '../../policies/engine/schema.js';
import { AGE_COLUMN, column, conditionColumn, definition, wide } from './definition.js';
import {
  ACCOUNT_ID,
  AMI_FAMILIES,
  MATCH_CRITERIA,
  OPTIONAL_SELECTORS,
  REQUIRED_SELECTORS,
  RESERVATION_ID,
} from './ec2-selectors.js';
import { conditions, DATE_TIME, int32, int64, validations } from './kubernetes.js';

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
    optional: {
      volumeSize: anyText('A whole number of Gi, G, Ti or T.', { pattern: `^(${VOLUME_SIZES.join('|')})$` }),
      volumeType: choice(['gp3', 'gp2', 'io2', 'io1', 'st1', 'sc1', 'standard']),
      iops: int64(),
      throughput: int64(),
      encrypted: flag(),
      kmsKeyID: anyText(),
      deleteOnTermination: flag(),
      snapshotID: anyText(),
      volumeInitializationRate: int32({ minimum: 100, maximum: 300 }),
    },
  },
  validations({
    'a volume needs volumeSize or snapshotID': 'has(self.volumeSize) || has(self.snapshotID)',
    'volumeInitializationRate needs snapshotID':
      "!has(self.volumeInitializationRate) || (has(self.snapshotID) && self.snapshotID != '')",
  }),
);

const blockDeviceMappings = list(
  'The volumes of each instance. The one marked rootVolume holds the data of the kubelet.',
  object({ optional: { deviceName: anyText(), ebs: volume, rootVolume: flag() } }),
  {
    maxItems: 50,
    ...validations({
      'only one volume can be the rootVolume': 'size(self.filter(v, has(v.rootVolume) && v.rootVolume)) < 2',
    }),
  },
);

const metadataOptions = object(
  'The instance metadata service. The defaults keep pods away from it.',
  {
    optional: {
      httpEndpoint: choice(SWITCH, { default: 'enabled' }),
      httpProtocolIPv6: choice(SWITCH, { default: 'disabled' }),
      httpPutResponseHopLimit: int64({ default: 1, minimum: 1, maximum: 64 }),
      httpTokens: choice(['required', 'optional'], { default: 'required' }),
    },
  },
  { default: {} },
);

const networkInterface = object({
  required: {
    networkCardIndex: int32({ minimum: 0 }),
    deviceIndex: int32({ minimum: 0 }),
    interfaceType: choice(['interface', 'efa-only']),
  },
});

const networkInterfaces = list(networkInterface, {
  maxItems: 150,
  ...validations({
    'device 0 of card 0 must be listed, with the type interface':
      "size(self) == 0 || self.exists(n, n.networkCardIndex == 0 && n.deviceIndex == 0 && n.interfaceType == 'interface')",
    'two interfaces have the same card and device':
      'self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && a.deviceIndex == b.deviceIndex))',
    'a card can have only one efa-only interface':
      "self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b, a.networkCardIndex == b.networkCardIndex && b.interfaceType == 'efa-only'))",
  }),
});

const connectionTracking = object(
  'How long idle connections are tracked, in seconds.',
  {
    optional: {
      tcpEstablishedTimeout: int32({ minimum: 60, maximum: 432_000 }),
      udpStreamTimeout: int32({ minimum: 60, maximum: 180 }),
      udpTimeout: int32({ minimum: 30, maximum: 60 }),
    },
  },
  { minProperties: 1 },
);

const tags = map(
  'Tags for the instances, volumes and launch templates.',
  anyText(),
  validations({
    'a tag needs a key': "!('' in self)",
    'tags that start with kubernetes.io/cluster are set by the controller':
      "!self.exists(key, key.startsWith('kubernetes.io/cluster'))",
    ...Object.fromEntries(
      RESERVED_TAGS.map((tag) => [`the tag ${tag} is set by the controller`, `!('${tag}' in self)`]),
    ),
  }),
);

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
    required: REQUIRED_SELECTORS,
    optional: {
      ...OPTIONAL_SELECTORS,
      amiFamily: choice('Decides how user data is written.', [...AMI_FAMILIES, 'Custom']),
      role: text('The IAM role of the nodes.'),
      instanceProfile: text('An instance profile that you manage, instead of role.'),
      userData: anyText("Merged with the family's own start-up settings."),
      kubelet: map(
        'Fields of the kubelet configuration.',
        { 'x-kubernetes-preserve-unknown-fields': true },
        { 'x-kubernetes-preserve-unknown-fields': true },
      ),
      tags,
      blockDeviceMappings,
      instanceStorePolicy: choice('Uses local disks for ephemeral storage.', ['RAID0']),
      metadataOptions,
      associatePublicIPAddress: flag(),
      ipPrefixCount: int32({ minimum: 0 }),
      networkInterfaces,
      connectionTracking,
      cpuOptions: object({ optional: { nestedVirtualization: choice(SWITCH) } }),
      detailedMonitoring: flag(),
      context: anyText('Passed to EC2 Fleet as it is.'),
    },
  },
  validations({
    'needs either role or instanceProfile, not both': 'has(self.role) != has(self.instanceProfile)',
    'amiFamily is needed unless the image is chosen by an alias':
      'has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))',
    ...Object.fromEntries(AMI_FAMILIES.map(familyAgreesWithAlias)),
  }),
);

const imageRequirement = object({
  required: { key: anyText(), operator: anyText() },
  optional: { values: list(anyText()) },
});

const image = object({
  required: { id: anyText(), requirements: list(imageRequirement) },
  optional: { name: anyText(), deprecated: flag() },
});

const reservation = object({
  required: {
    id: RESERVATION_ID,
    ownerID: ACCOUNT_ID,
    availabilityZone: anyText(),
    instanceType: anyText(),
    instanceMatchCriteria: MATCH_CRITERIA,
  },
  optional: {
    reservationType: choice(['default', 'capacity-block'], { default: 'default' }),
    state: choice(['active', 'expiring'], { default: 'active' }),
    interruptible: flag(),
    endTime: DATE_TIME,
  },
});

const status = object({
  optional: {
    conditions: conditions(),
    amis: list(image),
    subnets: list(object({ required: { id: anyText(), zone: anyText() }, optional: { zoneID: anyText() } })),
    securityGroups: list(object({ required: { id: anyText() }, optional: { name: anyText() } })),
    capacityReservations: list(reservation),
    instanceProfile: anyText(),
  },
});

export const EC2_NODE_CLASS_CRD = definition({
  group: 'karpenter.k8s.aws',
  names: {
    kind: 'EC2NodeClass',
    plural: 'ec2nodeclasses',
    shortNames: ['ec2nc', 'ec2ncs'],
    categories: ['karpenter'],
  },
  schema: object('The EC2 settings of the nodes that refer to it.', { optional: { spec, status } }),
  columns: [conditionColumn('Ready'), AGE_COLUMN, wide(column('Role', '.spec.role'))],
});
