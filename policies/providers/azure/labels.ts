import type { ProviderLabels } from '../../model/provider-labels.js';

const KARPENTER = 'karpenter.azure.com/';
const AKS = 'kubernetes.azure.com/';

/** The labels that the embedded data decides for each size. */
export const SKU_LABEL = {
  name: `${KARPENTER}sku-name`,
  family: `${KARPENTER}sku-family`,
  series: `${KARPENTER}sku-series`,
  version: `${KARPENTER}sku-version`,
  cpu: `${KARPENTER}sku-cpu`,
  memory: `${KARPENTER}sku-memory`,
  gpuName: `${KARPENTER}sku-gpu-name`,
  gpuManufacturer: `${KARPENTER}sku-gpu-manufacturer`,
  gpuCount: `${KARPENTER}sku-gpu-count`,
  aksCpu: `${AKS}sku-cpu`,
  aksMemory: `${AKS}sku-memory`,
  osSku: `${AKS}os-sku`,
  fips: `${AKS}fips_enabled`,
} as const;

const SCALE_SET_PRIORITY = `${AKS}scalesetpriority`;

/** Each is `spot` or `regular`. */
export const PRIORITY_LABELS = [SCALE_SET_PRIORITY, `${AKS}priority`];

/** These rule out some sizes, but the embedded data does not say which. */
const CAPABILITY_LABELS = [
  `${KARPENTER}sku-networking-accelerated`,
  `${KARPENTER}sku-storage-premium-capable`,
  `${KARPENTER}sku-storage-ephemeralos-maxsize`,
  `${KARPENTER}sku-storage-ultra-ssd`,
];

/** Every node has these, whatever its size. */
const PLACEMENT_LABELS = [`${KARPENTER}placement-scope`, `${AKS}mode`, `${AKS}cluster`];

export const UNKNOWN_LABELS: ReadonlySet<string> = new Set([...CAPABILITY_LABELS, ...PLACEMENT_LABELS]);

/** A pool sets these itself, so that the DaemonSets that select on them count toward its nodes. */
const POOL_LABELS = ['ebpf-dataplane', 'ebpf-host-routing', 'network-policy', 'hostedvm'].map(
  (name) => AKS + name,
);

export const AZURE_LABELS: ProviderLabels = {
  provider: 'azure',
  nodeClass: `${KARPENTER}aksnodeclass`,
  ofInstance: [...Object.values(SKU_LABEL), ...CAPABILITY_LABELS],
  ofOffering: [...PRIORITY_LABELS, ...PLACEMENT_LABELS],
  others: [`${KARPENTER}sku-hyperv-generation`, ...POOL_LABELS],
  zoneAliases: ['topology.disk.csi.azure.com/zone'],
  typeAliases: [SKU_LABEL.name],
  defaults: {},
  nodeGroup: [`${AKS}agentpool`],
  nodeGroupSpot: { [SCALE_SET_PRIORITY]: 'spot' },
  // Every cluster has a node pool in system mode.
  ofPoolNodes: { [`${AKS}mode`]: 'user' },
  domains: ['karpenter.azure.com', 'kubernetes.azure.com'],
  // What Azure calls a family is as broad as a category, and its series are the sizes that are alike.
  category: SKU_LABEL.family,
  generation: SKU_LABEL.version,
  family: SKU_LABEL.series,
  cpu: SKU_LABEL.cpu,
  // Not the count, which a node with no GPU has too, as 0.
  accelerators: [SKU_LABEL.gpuManufacturer],
  acceleratorNames: [SKU_LABEL.gpuName],
  acceleratorDetails: [],
};
