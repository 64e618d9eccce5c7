import { readFile } from 'node:fs/promises';
import type { Cluster } from '@aws-sdk/client-eks';
import { messageOf } from '../../../kube/index.js';
import { MINUTE } from '../../../policies/model/duration.js';
import type { AwsContext } from './context.js';
import { AwsError, SetupError } from './errors.js';

export interface ClusterFlags {
  clusterEndpoint?: string;
  clusterCaFile?: string;
  clusterCidr?: string;
  /** The control plane's `MAJOR.MINOR`. Without it, EKS is asked. */
  kubernetesVersion?: () => Promise<string>;
}

const REFRESH_MS = 10 * MINUTE;

/** What a node needs to join, from the flags or else from EKS. Banister never connects to this endpoint. */
export class ClusterDetails {
  private described?: { cluster: Promise<Cluster>; at: number };
  private lastGood?: Cluster;

  private constructor(
    private readonly context: AwsContext,
    private readonly flags: ClusterFlags,
    private readonly givenCa: string | undefined,
  ) {}

  static async load(context: AwsContext, flags: ClusterFlags): Promise<ClusterDetails> {
    const ca = flags.clusterCaFile ? await readCa(flags.clusterCaFile) : undefined;
    return new ClusterDetails(context, flags, ca);
  }

  async endpoint(): Promise<string> {
    return this.flags.clusterEndpoint ?? this.ask('--cluster-endpoint', ({ endpoint }) => endpoint);
  }

  /** In base64. */
  async certificateAuthority(): Promise<string> {
    return this.givenCa ?? this.ask('--cluster-ca-file', (cluster) => cluster.certificateAuthority?.data);
  }

  async serviceCidr(): Promise<string> {
    return this.flags.clusterCidr ?? this.ask('--cluster-cidr', cidrOf);
  }

  /** For the AMI families that can do without it. It makes no API call. */
  knownServiceCidr(): string | undefined {
    return this.flags.clusterCidr ?? cidrOf(this.lastGood ?? {});
  }

  version(): Promise<string> {
    return this.flags.kubernetesVersion?.() ?? this.ask('--kubernetes-version', ({ version }) => version);
  }

  private async ask(flag: string, read: (cluster: Cluster) => string | undefined): Promise<string> {
    const unknown = (cause: string): SetupError =>
      new SetupError('ClusterUnknown', `${cause} (or pass ${flag}, so that EKS is not asked)`);
    const cluster = await this.describe().catch((error: unknown) => {
      throw error instanceof AwsError && error.isPassing ? error : unknown(messageOf(error));
    });
    const value = read(cluster);
    if (!value) throw unknown(`EKS gave an incomplete description of cluster ${this.context.clusterName}`);
    return value;
  }

  private describe(): Promise<Cluster> {
    const now = this.context.timing.now();
    if (!this.described || now - this.described.at > REFRESH_MS) {
      this.described = { cluster: this.fetch(), at: now };
    }
    return this.described.cluster;
  }

  private async fetch(): Promise<Cluster> {
    const { api, clusterName, logger } = this.context;
    try {
      this.lastGood = (await api.eks.describeCluster({ name: clusterName })).cluster ?? {};
    } catch (err) {
      if (!this.lastGood) {
        this.described = undefined;
        throw err;
      }
      logger.warn({ err }, 'keeping the last description of the cluster');
    }
    return this.lastGood;
  }
}

function cidrOf({ kubernetesNetworkConfig: network }: Cluster): string | undefined {
  return network?.serviceIpv6Cidr ?? network?.serviceIpv4Cidr;
}

async function readCa(file: string): Promise<string> {
  const pem = await readFile(file).catch((cause: unknown) => {
    throw new Error(`--cluster-ca-file cannot be read: ${messageOf(cause)}`, { cause });
  });
  if (!pem.includes('-----BEGIN CERTIFICATE-----')) {
    throw new Error(
      `--cluster-ca-file ${file} holds no PEM certificate. If it is in base64, decode it first.`,
    );
  }
  return pem.toString('base64');
}
