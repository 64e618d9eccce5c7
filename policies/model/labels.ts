// The labels of Kubernetes and Karpenter. Each provider adds its own to the sets below.
import { OFFERING_FIELD_LABELS, PROVIDER_LABELS } from '../providers/labels.js';
import type { ProviderLabels } from './provider-labels.js';

export const LABEL = {
  hostname: 'kubernetes.io/hostname',
  arch: 'kubernetes.io/arch',
  os: 'kubernetes.io/os',
  windowsBuild: 'node.kubernetes.io/windows-build',
  region: 'topology.kubernetes.io/region',
  zone: 'topology.kubernetes.io/zone',
  instanceType: 'node.kubernetes.io/instance-type',
  nodePool: 'karpenter.sh/nodepool',
  capacityType: 'karpenter.sh/capacity-type',
  registered: 'karpenter.sh/registered',
  initialized: 'karpenter.sh/initialized',
  doNotSyncTaints: 'karpenter.sh/do-not-sync-taints',
  ...OFFERING_FIELD_LABELS,
} as const;

export const ANNOTATION = {
  terminationTimestamp: 'karpenter.sh/nodeclaim-termination-timestamp',
  doNotDisrupt: 'karpenter.sh/do-not-disrupt',
  mirrorPod: 'kubernetes.io/config.mirror',
  /** On a pod whose requests the Vertical Pod Autoscaler has set. */
  vpaUpdates: 'vpaUpdates',
  /** On a DaemonSet: counts the changes to its template. */
  templateGeneration: 'deprecated.daemonset.template.generation',
  mutations: 'banister.dev/mutations',
  /** On a node class: where its nodes' allocatable differs from the estimate. */
  allocatable: 'banister.dev/allocatable',
  /** On a pending pod: the launches that did not help it. */
  failedLaunches: 'banister.dev/failed-launches',
  /** On a NodeClaim: why the controller removes it. */
  disruptionReason: 'banister.dev/disruption-reason',
  /** On a NodeClaim: its drain may not wait for replicas to move one at a time. */
  urgent: 'banister.dev/urgent',
  /** On a NodeClaim: when the cloud advised leaving it. On a NodePool: when its latest round of such moves began. */
  rebalance: 'banister.dev/rebalance',
  /** On a replacement in flight: the NodeClaims that it stands in for, with commas between. */
  replaces: 'banister.dev/replaces',
  /** On a pod that was released so that its replacement starts first: its ReplicaSet. */
  surged: 'banister.dev/surged',
  /** On a new Node that is kept for its own pods: the time at which the present step ends at the latest. */
  reservedUntil: 'banister.dev/reserved-until',
} as const;

/** The labels whose value depends on where and how an instance is bought, not on its type. */
export const OFFERING_LABELS: ReadonlySet<string> = new Set([
  LABEL.zone,
  LABEL.zoneId,
  LABEL.capacityType,
  LABEL.reservationId,
  LABEL.reservationType,
  LABEL.reservationInterruptible,
  ...PROVIDER_LABELS.flatMap(({ ofOffering }) => ofOffering),
]);

/** The labels that an instance type decides. A type that lacks one gives a node without it. */
export const INSTANCE_LABELS: ReadonlySet<string> = new Set([
  LABEL.instanceType,
  LABEL.arch,
  LABEL.os,
  LABEL.windowsBuild,
  LABEL.region,
  ...PROVIDER_LABELS.flatMap(({ ofInstance }) => ofInstance),
]);

/** The other names that these providers' nodes have for standard labels. */
export function aliasesOf(providers: readonly ProviderLabels[]): ReadonlyMap<string, string> {
  return new Map([
    ...providers.flatMap(({ zoneAliases }) => zoneAliases.map((alias) => [alias, LABEL.zone] as const)),
    ...providers.flatMap(({ typeAliases = [] }) =>
      typeAliases.map((it) => [it, LABEL.instanceType] as const),
    ),
    ['failure-domain.beta.kubernetes.io/zone', LABEL.zone],
    ['failure-domain.beta.kubernetes.io/region', LABEL.region],
    ['beta.kubernetes.io/arch', LABEL.arch],
    ['beta.kubernetes.io/os', LABEL.os],
    ['beta.kubernetes.io/instance-type', LABEL.instanceType],
  ]);
}

export const LABEL_ALIASES: ReadonlyMap<string, string> = aliasesOf(PROVIDER_LABELS);

/** A node has this value unless its pool asks for another. A pod alone cannot, as with dedicated tenancy. */
export const DEFAULT_LABEL_VALUES: ReadonlyMap<string, string> = new Map(
  PROVIDER_LABELS.flatMap(({ defaults }) => Object.entries(defaults)),
);

/** The label that holds the name of a node's class. Karpenter makes its key from the class's group and kind. */
export function classLabelOf({ group, kind }: { group: string; kind: string }): string {
  return `${group}/${kind}`.toLowerCase();
}

const ALIAS_OWNERS: ReadonlyMap<string, string> = new Map(
  PROVIDER_LABELS.flatMap(({ provider, zoneAliases, typeAliases = [] }) =>
    [...zoneAliases, ...typeAliases].map((alias) => [alias, provider] as const),
  ),
);

/** Whether this is one provider's own name for a standard label. */
export function isProviderAlias(key: string): boolean {
  return ALIAS_OWNERS.has(key);
}

/** The standard label that a key stands for on the nodes that have it. */
export function canonicalLabel(key: string): string {
  return LABEL_ALIASES.get(key) ?? key;
}

/** The same on one provider's nodes, where another provider's alias is a custom label. */
export function canonicalLabelOn(
  { provider = PROVIDER_LABELS[0]?.provider }: OfProvider,
  key: string,
): string {
  return (ALIAS_OWNERS.get(key) ?? provider) === provider ? canonicalLabel(key) : key;
}

/** The provider whose node class label a pool or a node has. */
export function providerWith(hasLabel: (key: string) => unknown): OfProvider {
  return PROVIDER_LABELS.find(({ nodeClass }) => hasLabel(nodeClass)) ?? {};
}

/** Whether the nodes of some provider get this label from their instance. */
export function isCloudLabel(key: string): boolean {
  return INSTANCE_LABELS.has(key) || OFFERING_LABELS.has(key);
}

/** A market or a catalog, or anything else that names a provider. With no name, it is the default one. */
export interface OfProvider {
  provider?: string;
}

const OWNERS = new Map<string, string[]>();
for (const { provider, ofInstance, ofOffering } of PROVIDER_LABELS)
  for (const key of [...ofInstance, ...ofOffering]) OWNERS.set(key, [...(OWNERS.get(key) ?? []), provider]);

/** Whether this provider's nodes get the label from their instance. Any other is there only if a pool sets it. */
export function isLabelOf({ provider = PROVIDER_LABELS[0]?.provider }: OfProvider, key: string): boolean {
  return OWNERS.get(key)?.includes(provider ?? '') ?? isCloudLabel(key);
}

/** Whether one of the providers' own labels, such as a family, says which hardware a node has. */
export function isHardwareLabel(key: string): boolean {
  return key === LABEL.instanceType || (INSTANCE_LABELS.has(key) && OWNERS.has(key));
}
