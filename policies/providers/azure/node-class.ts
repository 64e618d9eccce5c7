// The karpenter.azure.com/v1beta1 AKSNodeClass, and what makes its nodes drift.
import type { NodeClaim } from '../../model/karpenter.js';
import type { Condition, KubeObject, NodeSelectorRequirement } from '../../model/kubernetes.js';
import type { Drift, NodeClassModel } from '../../model/provider.js';

/** Only the fields that Banister reads. */
export interface AksNodeClass extends KubeObject {
  spec: {
    imageFamily?: 'Ubuntu' | 'Ubuntu2204' | 'Ubuntu2404' | 'AzureLinux';
    fipsMode?: 'FIPS' | 'Disabled';
    osDiskSizeGB?: number;
    maxPods?: number;
    tags?: Record<string, string>;
    gpu?: object;
    kubelet?: object;
  };
  status?: {
    conditions?: Condition[];
    images?: { id: string; requirements: NodeSelectorRequirement[] }[];
  };
}

export const DEFAULT_DISK_GB = 128;

const KUBELET_DEFAULTS = {
  containerLogMaxFiles: 5,
  containerLogMaxSize: '50Mi',
  cpuCFSQuota: true,
  cpuCFSQuotaPeriod: '100ms',
  cpuManagerPolicy: 'none',
  topologyManagerPolicy: 'none',
};

function withDefaults(nodeClass: AksNodeClass): AksNodeClass {
  const { gpu, kubelet } = nodeClass.spec;
  return {
    ...nodeClass,
    spec: {
      imageFamily: 'Ubuntu',
      osDiskSizeGB: DEFAULT_DISK_GB,
      ...nodeClass.spec,
      ...(gpu && { gpu: { mode: 'Driver', ...gpu } }),
      ...(kubelet && { kubelet: { ...KUBELET_DEFAULTS, ...kubelet } }),
    },
  };
}

// The class cannot pin an image or ask for a public address, and Azure encrypts every disk.
export const AKS_NODE_CLASS: NodeClassModel<AksNodeClass> = {
  group: 'karpenter.azure.com',
  version: 'v1beta1',
  kind: 'AKSNodeClass',
  plural: 'aksnodeclasses',
  conditions: ['ImagesReady', 'KubernetesVersionReady', 'SubnetsReady', 'ValidationSucceeded'],
  resolvedFields: ['images'],
  withDefaults,
  trim: ({ spec }) => ({ spec }),
  assumedFor: () => undefined,
  // A subnet spans all zones of its region.
  zonesOf: () => [],
  imagesOf: ({ status }) => status?.images?.map(({ id }) => id),
  selectsReservations: () => false,
  registersTaints: () => true,
  tagsOf: ({ spec }) => spec.tags ?? {},
};

/** Tags are changed on a running VM, so they replace no node. */
export function aksClassHash({ spec }: AksNodeClass, digest: (value: object) => string): string {
  return digest({ ...spec, tags: undefined });
}

/** The NodeClaim of an AKS machine names its image as `GALLERY-IMAGE-VERSION`, and not by its ID. */
function shortImageName(id: string): string | undefined {
  return /\/galleries\/([^/]+)\/images\/([^/]+)\/versions\/([^/]+)$/i.exec(id)?.slice(1).join('-');
}

export function aksDrift(nodeClaim: NodeClaim, { status }: AksNodeClass): Drift | undefined {
  const image = nodeClaim.status?.imageID;
  const selected = status?.images ?? [];
  if (!image || selected.length === 0) return undefined;
  if (selected.some(({ id }) => id === image || shortImageName(id) === image)) return undefined;
  return { reason: 'ImageDrift', message: `its class no longer selects image ${image}` };
}
