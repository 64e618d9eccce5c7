/** The fields that rules and plans read, with the types that the API server demands of them. */
import { parseQuantity } from '../../policies/model/quantity.js';
import {
  count,
  dependingOn,
  expecting,
  flag,
  integer,
  isCount,
  mapOf,
  matching,
  oneOf,
  type Shape,
  text,
} from './shape.js';

const A_QUANTITY = 'a quantity such as 2, 500m or 1Gi';
const isQuantity = (value: unknown): boolean => (parseQuantity(value) ?? -1n) >= 0n;
const resources = mapOf(expecting(A_QUANTITY, isQuantity));
const labels = mapOf(text);
const name = matching(/^(?!.*(\{\{|\$\{))/s, 'a name');
const effect = oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute', '');

const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'];

function requirements(...moreOperators: string[]): Shape {
  const operator = oneOf(...SET_OPERATORS, ...moreOperators);
  return [{ 'key!': text, 'operator!': operator, values: [text], minValues: count }];
}

const selector: Shape = { matchLabels: labels, matchExpressions: requirements() };
const nodeTerm: Shape = { matchExpressions: requirements('Gt', 'Lt'), matchFields: requirements() };
const nodeSelector: Shape = { 'nodeSelectorTerms!': [nodeTerm] };
const taints: Shape = [{ 'key!': text, value: text, 'effect!': effect }];
const tolerations: Shape = [
  {
    key: text,
    operator: oneOf('Equal', 'Exists', 'Gt', 'Lt', ''),
    value: text,
    effect,
    tolerationSeconds: integer,
  },
];

const podTerm: Shape = {
  labelSelector: selector,
  namespaceSelector: selector,
  namespaces: [text],
  matchLabelKeys: [text],
  mismatchLabelKeys: [text],
  'topologyKey!': text,
};

const podAffinity: Shape = {
  requiredDuringSchedulingIgnoredDuringExecution: [podTerm],
  preferredDuringSchedulingIgnoredDuringExecution: [{ 'weight!': count, 'podAffinityTerm!': podTerm }],
};

const spreadConstraint: Shape = {
  'maxSkew!': expecting('a whole number above zero', (value) => isCount(value) && value !== 0),
  'topologyKey!': text,
  whenUnsatisfiable: oneOf('DoNotSchedule', 'ScheduleAnyway'),
  labelSelector: selector,
  matchLabelKeys: [text],
  minDomains: count,
  nodeAffinityPolicy: oneOf('Honor', 'Ignore'),
  nodeTaintsPolicy: oneOf('Honor', 'Ignore'),
};

const container: Shape = {
  'name!': text,
  resources: { requests: resources, limits: resources },
  restartPolicy: text,
  ports: [{ containerPort: count, hostPort: count, hostIP: text, protocol: text }],
};

const claimSpec: Shape = { storageClassName: text, volumeName: text };

const podSpec: Shape = {
  'containers!': [container],
  initContainers: [container],
  resources: { requests: resources, limits: resources },
  overhead: resources,
  nodeName: text,
  nodeSelector: labels,
  tolerations,
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
      preferredDuringSchedulingIgnoredDuringExecution: [{ 'weight!': count, 'preference!': nodeTerm }],
    },
    podAffinity,
    podAntiAffinity: podAffinity,
  },
  topologySpreadConstraints: [spreadConstraint],
  runtimeClassName: text,
  priorityClassName: text,
  priority: integer,
  schedulerName: text,
  resourceClaims: [{ name: text }],
  schedulingGates: [{ name: text }],
  hostNetwork: flag,
  terminationGracePeriodSeconds: integer,
  activeDeadlineSeconds: count,
  volumes: [
    {
      name: text,
      persistentVolumeClaim: { claimName: text },
      ephemeral: { volumeClaimTemplate: { 'spec!': claimSpec } },
    },
  ],
};

const templateMetadata = { labels, annotations: labels };

export const POD_TEMPLATE: Shape = { metadata: templateMetadata, 'spec!': podSpec };

export const METADATA: Shape = {
  'metadata!': {
    ...templateMetadata,
    name,
    generateName: name,
    namespace: name,
    creationTimestamp: text,
    deletionTimestamp: text,
    uid: text,
    finalizers: [text],
    ownerReferences: [{ apiVersion: text, 'kind!': text, 'name!': text, uid: text, controller: flag }],
  },
};

const replicated = { replicas: count, selector, 'template!': POD_TEMPLATE };
const job: Shape = { parallelism: count, completions: count, suspend: flag, 'template!': POD_TEMPLATE };

// Beside a workloadRef, Argo Rollouts stores a template that has no containers.
const rollout = dependingOn(
  'workloadRef',
  {
    replicas: count,
    selector,
    workloadRef: { 'kind!': text, 'name!': text, scaleDown: text },
    template: { metadata: templateMetadata, spec: dependingOn('containers', podSpec, {}) },
  },
  replicated,
);

const scaledObject: Shape = {
  'scaleTargetRef!': { kind: text, 'name!': text },
  minReplicaCount: count,
  maxReplicaCount: count,
};

const disruptions = expecting(
  'a whole number or a percentage such as "25%"',
  (value) => isCount(value) || (typeof value === 'string' && /^0*(100|\d\d?)%$/.test(value)),
);

const DURATION = 'a duration in h, m and s, such as 720h';
const durationOrNever = matching(/^((\d+[hms])+|Never)$/, `${DURATION}, or Never`);
const poolLimit = expecting(
  `a whole number or, as a string, ${A_QUANTITY}`,
  (value) => Number.isInteger(value) || (typeof value === 'string' && isQuantity(value)),
);

const nodeSpec = {
  'nodeClassRef!': { 'group!': text, 'kind!': text, 'name!': text },
  'requirements!': requirements('Gt', 'Gte', 'Lt', 'Lte'),
  taints,
  startupTaints: taints,
  expireAfter: durationOrNever,
  terminationGracePeriod: matching(/^(\d+[hms])+$/, DURATION),
};

const budget: Shape = {
  nodes: matching(/^(\d+|(100|\d\d?)%)$/, 'a quoted number or a percentage, such as "5" or "10%"'),
  reasons: [oneOf('Empty', 'Underutilized', 'Drifted')],
  schedule: text,
  duration: matching(/^(\d+h|(\d+h)?\d+m)(0s)?$/, 'a duration in h and m, such as 8h'),
};

const nodePool: Shape = {
  'template!': { metadata: templateMetadata, 'spec!': nodeSpec },
  limits: mapOf(poolLimit),
  weight: count,
  replicas: count,
  disruption: {
    consolidationPolicy: oneOf('WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'),
    consolidateAfter: durationOrNever,
    budgets: [budget],
  },
};

const selectorTerms: Shape = [{ alias: text, id: text, name: text, ssmParameter: text, tags: labels }];

const nodeClass: Shape = {
  amiFamily: text,
  amiSelectorTerms: selectorTerms,
  subnetSelectorTerms: selectorTerms,
  securityGroupSelectorTerms: selectorTerms,
  associatePublicIPAddress: flag,
  instanceStorePolicy: oneOf('RAID0'),
  tags: labels,
  userData: text,
  kubelet: {
    maxPods: count,
    podsPerCore: count,
    kubeReserved: resources,
    systemReserved: resources,
    evictionHard: labels,
  },
  metadataOptions: {
    httpEndpoint: oneOf('enabled', 'disabled'),
    httpTokens: oneOf('required', 'optional'),
    httpPutResponseHopLimit: count,
  },
  blockDeviceMappings: [
    {
      deviceName: text,
      rootVolume: flag,
      ebs: { encrypted: flag, volumeSize: matching(/^\d+[GT]i?$/, 'a whole size such as 100Gi') },
    },
  ],
};

const limitRangeItem: Shape = {
  type: text,
  default: resources,
  defaultRequest: resources,
  min: resources,
  max: resources,
};

const conditions: Shape = [{ type: text, status: text }];
const machineStatus = { conditions, capacity: resources, allocatable: resources };

const nodeClassStatus: Shape = {
  conditions,
  amis: [{ id: text, requirements: requirements('Gt', 'Gte', 'Lt', 'Lte') }],
  subnets: [{ id: text, 'zone!': text, zoneID: text }],
  securityGroups: [{ id: text }],
  capacityReservations: [{ id: text, availabilityZone: text, instanceType: text }],
};

/** By kind. Policies and exceptions are left to their own schemas. */
export const SHAPES = {
  Pod: { 'spec!': podSpec, status: { conditions } },
  Deployment: { 'spec!': replicated },
  ReplicaSet: { 'spec!': replicated },
  DaemonSet: { 'spec!': replicated },
  StatefulSet: {
    'spec!': {
      ...replicated,
      volumeClaimTemplates: [{ 'metadata!': { 'name!': text }, 'spec!': claimSpec }],
    },
  },
  ReplicationController: { 'spec!': { ...replicated, selector: labels } },
  Job: { 'spec!': job, status: { conditions } },
  CronJob: { 'spec!': { suspend: flag, 'jobTemplate!': { 'spec!': job } } },
  PodDisruptionBudget: { spec: { selector, minAvailable: disruptions, maxUnavailable: disruptions } },
  HorizontalPodAutoscaler: {
    'spec!': { 'scaleTargetRef!': { 'kind!': text, 'name!': text }, minReplicas: count, maxReplicas: count },
  },
  Rollout: { spec: rollout },
  ScaledObject: { 'spec!': scaledObject },
  LimitRange: { spec: { limits: [limitRangeItem] } },
  RuntimeClass: { overhead: { podFixed: resources }, scheduling: { nodeSelector: labels, tolerations } },
  PriorityClass: { value: integer, globalDefault: flag },
  Namespace: {},
  Node: { spec: { taints, unschedulable: flag }, status: machineStatus },
  PersistentVolumeClaim: { 'spec!': claimSpec },
  PersistentVolume: {
    'spec!': {
      nodeAffinity: { required: nodeSelector },
      claimRef: { namespace: text, name: text },
      csi: { driver: text },
    },
  },
  StorageClass: {
    'provisioner!': text,
    allowedTopologies: [{ matchLabelExpressions: [{ 'key!': text, 'values!': [text] }] }],
  },
  CSINode: { spec: { drivers: [{ name: text, allocatable: { count } }] } },
  NodePool: { 'spec!': nodePool, status: { conditions } },
  NodeClaim: { 'spec!': nodeSpec, status: machineStatus },
  EC2NodeClass: { 'spec!': nodeClass, status: nodeClassStatus },
  GuardrailPolicy: { status: { conditions, rules: [{ name: text, enforcedSince: text }] } },
  GuardrailException: {},
} satisfies Record<string, Shape>;
