import type { ProviderLabels } from '../../model/provider-labels.js';

const KARPENTER = 'karpenter.k8s.gcp/';
const GKE = 'cloud.google.com/';

/** The labels that the embedded data and the class decide for each machine type. */
export const GCE_LABEL = {
  family: `${KARPENTER}instance-family`,
  shape: `${KARPENTER}instance-shape`,
  generation: `${KARPENTER}instance-generation`,
  size: `${KARPENTER}instance-size`,
  cpu: `${KARPENTER}instance-cpu`,
  memory: `${KARPENTER}instance-memory`,
  gpuName: `${KARPENTER}instance-gpu-name`,
  gpuCount: `${KARPENTER}instance-gpu-count`,
  // The provider knows these two, and gives them to no type.
  gpuManufacturer: `${KARPENTER}instance-gpu-manufacturer`,
  gpuMemory: `${KARPENTER}instance-gpu-memory`,
  accelerator: `${GKE}gke-accelerator`,
  gpuDriver: `${GKE}gke-gpu-driver-version`,
  machineFamily: `${GKE}machine-family`,
  osDistribution: `${GKE}gke-os-distribution`,
} as const;

/** A node has one for each kind of disk that it can attach. The embedded data does not say which. */
export const DISK_TYPE_LABELS = [
  ...['standard', 'balanced', 'ssd', 'extreme'].map((kind) => `pd-${kind}`),
  ...['balanced', 'balanced-high-availability', 'extreme', 'ml', 'throughput'].map((it) => `hyperdisk-${it}`),
].map((disk) => `disk-type.gke.io/${disk}`);

/** GKE's own DaemonSets select on most of these. The provider lets any pod ask for them, on any type. */
export const CLUSTER_LABELS = [
  'addon.gke.io/node-local-dns-ds-ready',
  'iam.gke.io/gke-metadata-server-enabled',
  'node.kubernetes.io/masq-agent-ds-ready',
  'projectcalico.org/ds-ready',
  'topology.k8s.gcp/zone-id',
  `${GKE}gke-cpu-scaling-level`,
  `${GKE}gke-netd-ready`,
];

const NODE_POOL_SPOT = { [`${GKE}gke-spot`]: 'true', [`${GKE}gke-preemptible`]: 'true' };

export const GCP_LABELS: ProviderLabels = {
  provider: 'gcp',
  nodeClass: `${KARPENTER}gcenodeclass`,
  ofInstance: [...Object.values(GCE_LABEL), ...DISK_TYPE_LABELS],
  ofOffering: CLUSTER_LABELS,
  // Only the nodes of GKE's node pools have these.
  others: [...Object.keys(NODE_POOL_SPOT), `${GKE}gke-nodepool`, `${GKE}gke-provisioning`],
  zoneAliases: ['topology.gke.io/zone'],
  defaults: {},
  nodeGroup: [`${GKE}gke-nodepool`],
  nodeGroupSpot: NODE_POOL_SPOT,
  domains: ['k8s.gcp', 'cloud.google.com', 'gke.io'],
  // The family says what a type is for. The shape does not: `standard` also holds types with GPUs.
  category: GCE_LABEL.family,
  generation: GCE_LABEL.generation,
  family: GCE_LABEL.family,
  // The size label has no role, since bare metal shares its values with virtual machines.
  cpu: GCE_LABEL.cpu,
  // The GPU nodes of node pools have this one too.
  accelerators: [GCE_LABEL.accelerator],
  acceleratorNames: [GCE_LABEL.accelerator, GCE_LABEL.gpuName],
  acceleratorDetails: [GCE_LABEL.gpuCount, GCE_LABEL.gpuDriver],
};
