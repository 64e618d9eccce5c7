import { afterEach, beforeEach, expect } from '@jest/globals';
import { silentLogger } from '../../../../kube/index.js';
import type { NodeClaim } from '../../../../policies/model/karpenter.js';
import { LABEL } from '../../../../policies/model/labels.js';
import type { Ec2NodeClass } from '../../../../policies/providers/aws/node-class.js';
import type { CloudProvider, Launched } from '../../cloud.js';
import { type AwsOptions, createAwsCloud } from '../index.js';
import { FakeAws } from './fake-aws.js';
import { DISCOVERY } from './fake-ec2.js';
import type { Params } from './wire.js';

export const DUMMY_CREDENTIALS = { accessKeyId: 'testing', secretAccessKey: 'testing' };

export const OWN_TAGS = {
  'eks:eks-cluster-name': 'sandbox',
  'kubernetes.io/cluster/sandbox': 'owned',
  'karpenter.sh/nodepool': 'default',
  'karpenter.k8s.aws/ec2nodeclass': 'default',
};

export function optionsFor(endpoint: string, more: Partial<AwsOptions> = {}): AwsOptions {
  return {
    clusterName: 'sandbox',
    logger: silentLogger,
    ...more,
    sdk: { endpoint, region: 'us-east-1', credentials: DUMMY_CREDENTIALS, maxAttempts: 2, ...more.sdk },
    timing: { retryMs: 5, batchMs: 5, settleMs: 20, pricingWaitMs: 60_000, ...more.timing },
  };
}

export function nodeClassWith(spec: Ec2NodeClass['spec'] = {}, name = 'default'): Ec2NodeClass {
  return {
    metadata: { name, generation: 1 },
    spec: {
      amiFamily: 'AL2023',
      instanceProfile: 'nodes',
      amiSelectorTerms: [{ id: 'ami-x86' }, { id: 'ami-arm' }],
      subnetSelectorTerms: [{ tags: DISCOVERY }],
      securityGroupSelectorTerms: [{ tags: DISCOVERY }],
      ...spec,
    },
  };
}

/** On-demand m5.large, unless `allowed` says otherwise. A key with no values allows any. */
export function nodeClaimWith(allowed: Record<string, string[]> = {}, name = 'default-a'): NodeClaim {
  const all = { [LABEL.capacityType]: ['on-demand'], [LABEL.instanceType]: ['m5.large'], ...allowed };
  const requirements = Object.entries(all).map(([key, values]) =>
    values.length > 0 ? { key, operator: 'In' as const, values } : { key, operator: 'Exists' as const },
  );
  return {
    metadata: { name, uid: `uid-of-${name}`, labels: { [LABEL.nodePool]: 'default' } },
    spec: {
      nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
      requirements,
    },
  };
}

export async function resolved(cloud: CloudProvider, nodeClass: Ec2NodeClass): Promise<Ec2NodeClass> {
  const { status, problems } = await cloud.resolve(nodeClass, { readOnly: false });
  expect(problems).toEqual([]);
  return { ...nodeClass, status };
}

export function ec2Event(detailType: string, instanceId: string, detail: object = {}): string {
  const event = { version: '0', source: 'aws.ec2', 'detail-type': detailType };
  return JSON.stringify({ ...event, detail: { 'instance-id': instanceId, ...detail } });
}

export function spotWarning(instanceId: string): string {
  return ec2Event('EC2 Spot Instance Interruption Warning', instanceId, { 'instance-action': 'terminate' });
}

/** A fake AWS, and a cloud that talks to it. */
export class Fixture {
  aws!: FakeAws;
  cloud!: CloudProvider;
  /** Added to the cloud's clock. */
  skippedMs = 0;

  /** Replaces the cloud with one that remembers nothing, as a new process would be. */
  async restart(more: Partial<AwsOptions> = {}): Promise<void> {
    const timing = { now: () => Date.now() + this.skippedMs, ...more.timing };
    this.cloud = await createAwsCloud(optionsFor(this.aws.url, { ...more, timing }));
  }

  async launch(
    nodeClaim = nodeClaimWith(),
    nodeClass = nodeClassWith(),
    unavailable: string[] = [],
  ): Promise<Launched> {
    const ready = nodeClass.status ? nodeClass : await resolved(this.cloud, nodeClass);
    return this.cloud.launch(
      { nodeClaim, nodeClass: ready, unavailable: new Set(unavailable) },
      nodeClaim.metadata.uid!,
    );
  }

  /** Of the newest fleet. */
  overrides(): Params[] {
    return this.aws
      .calls('CreateFleet')
      .at(-1)!
      .LaunchTemplateConfigs.flatMap((config: Params) => config.Overrides);
  }

  /** Of the newest template. */
  templateData(): Params {
    return this.aws.calls('CreateLaunchTemplate').at(-1)!.LaunchTemplateData;
  }
}

export function useFixture(): Fixture {
  const fixture = new Fixture();
  beforeEach(async () => {
    fixture.aws = await new FakeAws().start();
    fixture.skippedMs = 0;
    await fixture.restart();
  });
  afterEach(() => fixture.aws.stop());
  return fixture;
}
