import type { Registry } from 'prom-client';
import type { KubeClient, Logger, WatchCache } from '../../kube/index.js';
import { serverVersion } from '../../kube/version.js';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import type { Node, Pod } from '../../policies/model/kubernetes.js';
import type { ProviderModel } from '../../policies/model/provider.js';
import type { CloudProvider } from './cloud.js';

/** The command line's flags that clouds read. */
export interface CloudFlags {
  clusterName: string;
  interruptionQueue?: string;
  clusterEndpoint?: string;
  clusterCaFile?: string;
  clusterCidr?: string;
}

export interface CloudOptions extends CloudFlags {
  /** Banister's own. */
  namespace: string;
  client: KubeClient;
  logger: Logger;
  registry: Registry;
  /** The controller's caches. They are in sync by the time that the cloud's `run` is called. */
  cluster: {
    provider: ProviderModel;
    nodeClaims: WatchCache<NodeClaim>;
    nodes: WatchCache<Node>;
    pods: WatchCache<Pod>;
    podsOn: (nodeName: string) => Pod[];
  };
}

/** The values of `--cloud`. Each is imported only when it is chosen. */
export const CLOUDS = {
  simulated: async (options) =>
    new (await import('./simulated/simulated-cloud.js')).SimulatedCloud(options, options.cluster.provider),
  aws: async (options) => {
    const { createAwsCloud } = await import('./aws/index.js');
    return createAwsCloud({ ...options, kubernetesVersion: () => serverVersion(options.client) });
  },
} satisfies Record<string, (options: CloudOptions) => Promise<CloudProvider>>;

export type CloudName = keyof typeof CLOUDS;
