// What the controller relies on from every cloud. Call it inside a `describe` of the cloud's own test file.
import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { offeringKey } from '../../../policies/model/catalog/catalog.js';
import type { NodeClaim, NodeClass } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import { PLAN_ANNOTATION } from '../../plan/node-claims.js';
import { type CloudProvider, type Instance, NoCapacityError } from '../cloud.js';

export interface CloudUnderTest {
  /** A new client of the same account, as after a restart. Another name gives another cluster's view. */
  connect(clusterName?: string): Promise<CloudProvider>;
  /** One that resolves, and that offers m5.large on demand in us-east-1a and us-east-1b. */
  nodeClass: NodeClass;
}

const TYPE = 'm5.large';
const ZONES = ['us-east-1a', 'us-east-1b'];
const keyIn = (zone: string) => offeringKey(TYPE, { zone, capacityType: 'on-demand' });
const isLive = (instance: Instance | undefined) =>
  instance !== undefined && instance.state !== 'shutting-down';

export function cloudContract(setUp: () => CloudUnderTest): void {
  let cloud: CloudProvider;
  let nodeClass: NodeClass;

  beforeAll(async () => {
    cloud = await setUp().connect();
    const { status, problems } = await cloud.resolve(setUp().nodeClass, { readOnly: false });
    expect(problems).toEqual([]);
    nodeClass = { ...setUp().nodeClass, status };
  });

  function newClaim(): NodeClaim {
    const uid = randomUUID();
    const name = nodeClass.metadata.name!;
    return {
      metadata: {
        name: `contract-${uid.slice(0, 8)}`,
        uid,
        labels: { [LABEL.nodePool]: 'contract', [EC2_LABEL.nodeClass]: name },
      },
      spec: {
        nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name },
        requirements: [
          { key: LABEL.instanceType, operator: 'In', values: [TYPE] },
          { key: LABEL.zone, operator: 'In', values: ZONES },
          { key: LABEL.capacityType, operator: 'In', values: ['on-demand'] },
        ],
        resources: { requests: { cpu: '1' } },
      },
    };
  }

  async function launch(
    nodeClaim: NodeClaim,
    unavailable: string[] = [],
    through = cloud,
    token = nodeClaim.metadata.uid!,
  ) {
    return (await through.launch({ nodeClaim, nodeClass, unavailable: new Set(unavailable) }, token))
      .instance;
  }

  async function instancesOf(nodeClaim: NodeClaim, through = cloud) {
    return (await through.list()).filter((instance) => instance.nodeClaim === nodeClaim.metadata.name);
  }

  test('a resolved class has images, subnets, groups and a priced catalog', async () => {
    const { amis, subnets, securityGroups } = nodeClass.status!;
    for (const found of [amis, subnets, securityGroups]) expect(found?.length).toBeGreaterThan(0);
    const catalog = await cloud.catalog(nodeClass);
    expect(catalog.byName.get(TYPE)?.allocatable).toMatchObject({ cpu: 1930, pods: 29 });
    expect(catalog.byName.get(TYPE)?.offerings).toContainEqual(
      expect.objectContaining({ zone: ZONES[0], capacityType: 'on-demand', price: 0.096 }),
    );
  });

  test('the market and the catalog stay the same objects until they change', async () => {
    expect((await cloud.market()) === (await cloud.market())).toBe(true);
    expect((await cloud.catalog(nodeClass)) === (await cloud.catalog(nodeClass))).toBe(true);
  });

  test('a launch meets the NodeClaim, and is found again after a restart', async () => {
    const nodeClaim = newClaim();
    const instance = await launch(nodeClaim);
    const { providerId, zone } = instance;
    const expected = {
      providerId,
      zone,
      instanceType: TYPE,
      capacityType: 'on-demand',
      nodePool: 'contract',
      nodeClaim: nodeClaim.metadata.name,
    };
    expect(ZONES).toContain(zone);
    expect(instance).toMatchObject(expected);
    expect(Math.abs(Date.now() - instance.launchedAt)).toBeLessThan(120_000);
    const restarted = await setUp().connect();
    expect(await restarted.get(providerId)).toMatchObject(expected);
    expect(await instancesOf(nodeClaim, restarted)).toMatchObject([expected]);
  });

  test('a NodeClaim never gets a second instance, whatever the token and the process', async () => {
    const nodeClaim = newClaim();
    const { providerId } = await launch(nodeClaim);
    expect(await launch(nodeClaim)).toMatchObject({ providerId });
    expect(await launch(nodeClaim, [], await setUp().connect(), randomUUID())).toMatchObject({ providerId });
    expect(await instancesOf(nodeClaim)).toHaveLength(1);
  });

  test('unavailable offerings are left out, and with none left the launch fails for capacity', async () => {
    expect(await launch(newClaim(), [keyIn(ZONES[0]!)])).toMatchObject({ zone: ZONES[1] });
    const nodeClaim = newClaim();
    await expect(launch(nodeClaim, ZONES.map(keyIn))).rejects.toBeInstanceOf(NoCapacityError);
    expect(await instancesOf(nodeClaim)).toEqual([]);
  });

  test('the preferred zone is tried first, and another where it has nothing', async () => {
    const preferring = (): NodeClaim => {
      const { metadata, spec } = newClaim();
      return { metadata: { ...metadata, annotations: { [PLAN_ANNOTATION.zone]: ZONES[1]! } }, spec };
    };
    expect(await launch(preferring())).toMatchObject({ zone: ZONES[1] });
    expect(await launch(preferring(), [keyIn(ZONES[1]!)])).toMatchObject({ zone: ZONES[0] });
  });

  test('termination ends that instance alone, and may be repeated', async () => {
    const [doomed, spared] = [await launch(newClaim()), await launch(newClaim())];
    await cloud.terminate(doomed.providerId);
    await cloud.terminate(doomed.providerId);
    const restarted = await setUp().connect();
    expect(isLive(await restarted.get(doomed.providerId))).toBe(false);
    const listed = (await restarted.list()).filter(isLive).map(({ providerId }) => providerId);
    expect(listed).toContain(spared.providerId);
    expect(listed).not.toContain(doomed.providerId);
  });

  test("another cluster neither sees nor terminates this one's instances", async () => {
    const nodeClaim = newClaim();
    const { providerId } = await launch(nodeClaim);
    const other = await setUp().connect('another-cluster');
    expect(await instancesOf(nodeClaim, other)).toEqual([]);
    await other.terminate(providerId).catch(() => undefined);
    expect(isLive(await cloud.get(providerId))).toBe(true);
  });
}
