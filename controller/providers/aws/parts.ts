import type { Registry } from 'prom-client';
import type { Logger } from '../../../kube/index.js';
import { connect, type SdkOverrides } from './api.js';
import { ClusterDetails, type ClusterFlags } from './cluster.js';
import { type Context, DEFAULT_TIMING, type Timing } from './context.js';
import { Instances } from './instances.js';
import { SubnetAddresses } from './launch/subnet-addresses.js';
import { LaunchTemplates } from './launch/templates.js';
import { LiveMarket } from './market/live-market.js';
import { InstanceProfiles } from './node-class/instance-profiles.js';
import { Reservations } from './node-class/reservations.js';

export interface AwsOptions extends ClusterFlags {
  clusterName: string;
  logger: Logger;
  registry?: Registry;
  /** A name or a URL. */
  interruptionQueue?: string;
  sdk?: SdkOverrides;
  timing?: Partial<Timing>;
}

/** The pieces of the provider that remember something. */
export interface Parts {
  context: Context;
  cluster: ClusterDetails;
  market: LiveMarket;
  instances: Instances;
  addresses: SubnetAddresses;
  reservations: Reservations;
  profiles: InstanceProfiles;
  templates: LaunchTemplates;
}

/** Calls no AWS API. It throws if the region is unknown or a flag is wrong. */
export async function assembleParts(options: AwsOptions): Promise<Parts> {
  const timing = { ...DEFAULT_TIMING, ...options.timing };
  const api = await connect(timing.requestTimeoutMs, options.sdk);
  const context = { api, timing, clusterName: options.clusterName, logger: options.logger };
  return {
    context,
    cluster: await ClusterDetails.load(context, options),
    market: new LiveMarket(context),
    instances: new Instances(context),
    addresses: new SubnetAddresses(),
    reservations: new Reservations(context),
    profiles: new InstanceProfiles(context),
    templates: new LaunchTemplates(context),
  };
}
