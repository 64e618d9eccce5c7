const INSTANCE = 'karpenter.k8s.aws/instance-';

export const LABEL = {
  hostname: 'kubernetes.io/hostname',
  arch: 'kubernetes.io/arch',
  os: 'kubernetes.io/os',
  windowsBuild: 'node.kubernetes.io/windows-build',
  region: 'topology.kubernetes.io/region',
  zone: 'topology.kubernetes.io/zone',
  zoneId: 'topology.k8s.aws/zone-id',
  instanceType: 'node.kubernetes.io/instance-type',
  nodePool: 'karpenter.sh/nodepool',
  capacityType: 'karpenter.sh/capacity-type',
  registered: 'karpenter.sh/registered',
  initialized: 'karpenter.sh/initialized',
  doNotSyncTaints: 'karpenter.sh/do-not-sync-taints',
  nodeClass: 'karpenter.k8s.aws/ec2nodeclass',
  reservationId: 'karpenter.k8s.aws/capacity-reservation-id',
  reservationType: 'karpenter.k8s.aws/capacity-reservation-type',
  category: `${INSTANCE}category`,
  family: `${INSTANCE}family`,
  generation: `${INSTANCE}generation`,
  size: `${INSTANCE}size`,
  cpu: `${INSTANCE}cpu`,
  cpuManufacturer: `${INSTANCE}cpu-manufacturer`,
  clockSpeed: `${INSTANCE}cpu-sustained-clock-speed-mhz`,
  memory: `${INSTANCE}memory`,
  hypervisor: `${INSTANCE}hypervisor`,
  flex: `${INSTANCE}capability-flex`,
  tenancy: `${INSTANCE}tenancy`,
  encryptionInTransit: `${INSTANCE}encryption-in-transit-supported`,
  networkBandwidth: `${INSTANCE}network-bandwidth`,
  ebsBandwidth: `${INSTANCE}ebs-bandwidth`,
  localNvme: `${INSTANCE}local-nvme`,
  gpuName: `${INSTANCE}gpu-name`,
  gpuManufacturer: `${INSTANCE}gpu-manufacturer`,
  gpuCount: `${INSTANCE}gpu-count`,
  gpuMemory: `${INSTANCE}gpu-memory`,
  acceleratorName: `${INSTANCE}accelerator-name`,
  acceleratorManufacturer: `${INSTANCE}accelerator-manufacturer`,
  acceleratorCount: `${INSTANCE}accelerator-count`,
} as const;

export const ANNOTATION = {
  terminationTimestamp: 'karpenter.sh/nodeclaim-termination-timestamp',
  doNotDisrupt: 'karpenter.sh/do-not-disrupt',
  mirrorPod: 'kubernetes.io/config.mirror',
  mutations: 'banister.dev/mutations',
  /** On a NodeClaim: why the controller removes it. */
  disruptionReason: 'banister.dev/disruption-reason',
  /** On a NodeClaim: its drain may not wait for replicas to move one at a time. */
  urgent: 'banister.dev/urgent',
  /** On a replacement in flight: the NodeClaims that it stands in for, with commas between. */
  replaces: 'banister.dev/replaces',
  /** On a claim that consolidation brought about: the most that its pods have requested. */
  peakLoad: 'banister.dev/peak-load',
  /** On a pod that was released so that its replacement starts first: its ReplicaSet. */
  surged: 'banister.dev/surged',
} as const;

/** The labels whose value depends on where and how an instance is bought, not on its type. */
export const OFFERING_LABELS: ReadonlySet<string> = new Set([
  LABEL.zone,
  LABEL.zoneId,
  LABEL.capacityType,
  LABEL.reservationId,
  LABEL.reservationType,
]);

/** The labels that an instance type decides. A type that lacks one gives a node without it. */
export const INSTANCE_LABELS: ReadonlySet<string> = new Set([
  LABEL.instanceType,
  LABEL.arch,
  LABEL.os,
  LABEL.windowsBuild,
  LABEL.region,
  ...Object.values(LABEL).filter((key) => key.startsWith(INSTANCE)),
]);

export const LABEL_ALIASES: ReadonlyMap<string, string> = new Map([
  ['topology.ebs.csi.aws.com/zone', LABEL.zone],
  ['failure-domain.beta.kubernetes.io/zone', LABEL.zone],
  ['failure-domain.beta.kubernetes.io/region', LABEL.region],
  ['beta.kubernetes.io/arch', LABEL.arch],
  ['beta.kubernetes.io/os', LABEL.os],
  ['beta.kubernetes.io/instance-type', LABEL.instanceType],
]);

export function canonicalLabel(key: string): string {
  return LABEL_ALIASES.get(key) ?? key;
}

/** Whether a node gets this label from its instance. Any other label is there only if its pool sets it. */
export function isCloudLabel(key: string): boolean {
  return INSTANCE_LABELS.has(key) || OFFERING_LABELS.has(key);
}
