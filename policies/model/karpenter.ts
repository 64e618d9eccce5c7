// The karpenter.sh/v1 and karpenter.k8s.aws/v1 objects, as they are on the wire.
import type {
  Condition,
  KubeObject,
  Labels,
  NodeSelectorRequirement,
  ResourceList,
  Taint,
} from './kubernetes.js';

export type CapacityType = 'reserved' | 'spot' | 'on-demand';
export type DisruptionReason = 'Underutilized' | 'Empty' | 'Drifted';

export interface NodeClaimSpec {
  nodeClassRef: { group: string; kind: string; name: string };
  requirements: NodeSelectorRequirement[];
  taints?: Taint[];
  startupTaints?: Taint[];
  expireAfter?: string;
  terminationGracePeriod?: string;
  resources?: { requests?: ResourceList };
}

export interface NodeBudget {
  nodes: string;
  reasons?: DisruptionReason[];
  schedule?: string;
  duration?: string;
}

export interface NodePool extends KubeObject {
  spec: {
    template: { metadata?: { labels?: Labels; annotations?: Record<string, string> }; spec: NodeClaimSpec };
    limits?: ResourceList;
    weight?: number;
    replicas?: number;
    disruption?: {
      consolidationPolicy?: 'WhenEmpty' | 'WhenEmptyOrUnderutilized' | 'Balanced';
      consolidateAfter?: string;
      budgets?: NodeBudget[];
    };
  };
  status?: {
    conditions?: Condition[];
    resources?: ResourceList;
    nodes?: number;
    nodeClassObservedGeneration?: number;
  };
}

export interface NodeClaim extends KubeObject {
  spec: NodeClaimSpec;
  status?: {
    conditions?: Condition[];
    providerID?: string;
    nodeName?: string;
    imageID?: string;
    capacity?: ResourceList;
    allocatable?: ResourceList;
    lastPodEventTime?: string;
  };
}

export interface KubeletSettings {
  maxPods?: number;
  podsPerCore?: number;
  kubeReserved?: ResourceList;
  systemReserved?: ResourceList;
  evictionHard?: Record<string, string>;
  [setting: string]: unknown;
}

export interface BlockDeviceMapping {
  deviceName?: string;
  rootVolume?: boolean;
  ebs?: {
    deleteOnTermination?: boolean;
    encrypted?: boolean;
    iops?: number;
    kmsKeyID?: string;
    snapshotID?: string;
    throughput?: number;
    volumeInitializationRate?: number;
    volumeSize?: string;
    volumeType?: string;
  };
}

export interface SelectorTerm {
  id?: string;
  name?: string;
  tags?: Record<string, string>;
}

export interface AmiSelectorTerm extends SelectorTerm {
  alias?: string;
  owner?: string;
  ssmParameter?: string;
}

export interface CapacityReservation {
  id: string;
  availabilityZone: string;
  instanceType: string;
  instanceMatchCriteria: 'open' | 'targeted';
  ownerID: string;
  endTime?: string;
  interruptible?: boolean;
  reservationType?: 'default' | 'capacity-block';
  state?: 'active' | 'expiring';
}

export interface NodeClassStatus {
  conditions?: Condition[];
  amis?: { id: string; name?: string; deprecated?: boolean; requirements: NodeSelectorRequirement[] }[];
  subnets?: { id: string; zone: string; zoneID?: string }[];
  securityGroups?: { id: string; name?: string }[];
  capacityReservations?: CapacityReservation[];
  instanceProfile?: string;
}

/** An EC2NodeClass. */
export interface NodeClass extends KubeObject {
  spec: {
    amiFamily?: string;
    amiSelectorTerms?: AmiSelectorTerm[];
    subnetSelectorTerms?: SelectorTerm[];
    securityGroupSelectorTerms?: SelectorTerm[];
    capacityReservationSelectorTerms?: (SelectorTerm & {
      ownerID?: string;
      instanceMatchCriteria?: string;
    })[];
    role?: string;
    instanceProfile?: string;
    associatePublicIPAddress?: boolean;
    blockDeviceMappings?: BlockDeviceMapping[];
    instanceStorePolicy?: 'RAID0';
    detailedMonitoring?: boolean;
    metadataOptions?: {
      httpEndpoint?: 'enabled' | 'disabled';
      httpProtocolIPv6?: 'enabled' | 'disabled';
      httpPutResponseHopLimit?: number;
      httpTokens?: 'required' | 'optional';
    };
    kubelet?: KubeletSettings;
    tags?: Record<string, string>;
    userData?: string;
    context?: string;
    ipPrefixCount?: number;
    connectionTracking?: object;
    cpuOptions?: object;
    networkInterfaces?: object[];
    placementGroupSelector?: object;
  };
  status?: NodeClassStatus;
}
