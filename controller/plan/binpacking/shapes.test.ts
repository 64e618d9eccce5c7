import { describe, expect, test } from '@jest/globals';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { LABEL } from '../../../policies/model/labels.js';
import { catalogFor } from '../../../policies/providers/aws/catalog.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import { embeddedMarket } from '../../../policies/providers/aws/market.js';
import { disrupt } from '../disrupt.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import {
  boundTo,
  daemonSet,
  GENERAL,
  nodePool,
  oneOf,
  pendingPods,
  planFor,
  priceOf,
  running,
  sized,
} from '../testing/builders.js';
import { cheapestWholeNodes, teamPools, tinyPods, webAndCachePairs } from '../testing/shapes.js';
import { awayFrom, near } from '../testing/workloads.js';

const appsOn = ({ pods }: PlannedNodeClaim) => pods.map((pod) => /\/(.*)-\d+$/.exec(pod)![1]!).sort();

test.each([11, 12])('a team pays beside other pools what it would alone, seed %i', (seed) => {
  const everywhere = pendingPods('agent', 1, sized('10m', '16Mi', { tolerations: [{ operator: 'Exists' }] }));
  const plan = planFor([teamPools(seed, 12), everywhere]);
  expect(plan.unschedulable).toEqual([]);
  expect(priceOf(plan) / (12 * priceOf(planFor(teamPools(seed, 1))))).toBeLessThan(1.03);
});

test.each([11, 12, 13])('tiny pods cost no more than whole nodes must, seed %i', (seed) => {
  expect(priceOf(planFor(tinyPods(seed, 70)))).toBeLessThanOrEqual(
    cheapestWholeNodes(tinyPods(seed, 70)) * 1.07,
  );
});

describe('affinity by hostname', () => {
  const beside = (app: string, replicas: number, anchor: string, cpu = '500m', more = {}) =>
    pendingPods(app, replicas, sized(cpu, '256Mi', { ...near(LABEL.hostname, anchor), ...more }));
  const apart = (app: string, replicas: number) =>
    pendingPods(app, replicas, sized('500m', '256Mi', awayFrom(LABEL.hostname, app)));

  test.each([11, 12])('pairs cost about what single pods would, seed %i', (seed) => {
    const plan = planFor(webAndCachePairs(seed, 40));
    expect(plan.unschedulable).toEqual([]);
    for (const apps of plan.launches.map(appsOn)) {
      expect(new Set(apps).size).toBe(apps.length);
      for (const app of apps) expect(apps).toContain(app.replace('web', 'cache'));
    }
    expect(priceOf(plan) / priceOf(planFor(webAndCachePairs(seed, 40, { merged: true })))).toBeLessThan(1.1);
  });

  test('followers of several kinds, and their own followers, are shared among the anchors', () => {
    const plan = planFor([
      nodePool(),
      apart('db', 2),
      beside('api', 5, 'db'),
      beside('cron', 2, 'db'),
      beside('proxy', 2, 'api'),
    ]);
    expect(plan.launches.map(appsOn).sort()).toEqual([
      ['api', 'api', 'api', 'cron', 'db', 'proxy'],
      ['api', 'api', 'cron', 'db', 'proxy'],
    ]);
  });

  test('followers that avoid each other get anchors of their own', () => {
    const affinity = { ...near(LABEL.hostname, 'db').affinity, ...awayFrom(LABEL.hostname, 'api').affinity };
    const plan = planFor([
      nodePool(),
      apart('db', 4),
      beside('api', 6, 'db'),
      beside('batch', 5, 'db', '500m', { affinity }),
    ]);
    expect(plan.unschedulable).toEqual([]);
  });

  test('followers are not shared evenly where that needs far dearer nodes', () => {
    const plan = planFor([nodePool(), apart('db', 3), beside('api', 600, 'db', '1')]);
    expect(plan.unschedulable).toEqual([]);
    expect(plan.launches.filter(({ allocatable }) => allocatable.cpu! > 200_000)).toHaveLength(1);
  });

  test('a pair gets a node that both allow', () => {
    const cache = pendingPods('cache', 1, sized('1', '1Gi', { nodeSelector: { [EC2_LABEL.category]: 'r' } }));
    const web = beside('web', 1, 'cache', '1', { nodeSelector: { [LABEL.zone]: 'us-east-1c' } });
    expect(planFor([nodePool(), cache, web]).launches).toMatchObject([
      { zone: 'us-east-1c', instanceType: expect.stringMatching(/^r/) },
    ]);
  });

  test('an anchor runs where a limit has no room for its follower', () => {
    const pool = nodePool('default', { limits: { cpu: 6 } });
    const plan = planFor([pool, apart('cache', 2), beside('web', 2, 'cache', '3')]);
    expect(plan.unschedulable).toMatchObject([{ pod: expect.stringContaining('web') }]);
  });

  test('pods that follow their own kind get one node, and those that only follow each other get none', () => {
    const pool = nodePool('default', { requirements: [GENERAL[0]!, oneOf(LABEL.instanceType, 'm5.xlarge')] });
    const plan = planFor([pool, beside('ring', 9, 'ring'), beside('a', 1, 'b'), beside('b', 1, 'a')]);
    expect(plan.launches.map(appsOn)).toEqual([Array(7).fill('ring')]);
    expect(plan.unschedulable).toHaveLength(4);
  });

  test('a DaemonSet is an anchor on every node', () => {
    const plan = planFor([nodePool(), daemonSet('agent', sized('50m', '64Mi')), beside('web', 3, 'agent')]);
    expect(plan.unschedulable).toEqual([]);
  });
});

describe('burstable types', () => {
  const catalog = catalogFor(embeddedMarket());
  const ON_DEMAND = GENERAL[0]!;
  const listed = ({ nodeClaim }: PlannedNodeClaim) =>
    nodeClaim.spec.requirements
      .find(({ key }) => key === LABEL.instanceType)!
      .values!.map((name) => catalog.byName.get(name)!);
  const launchesFor = (cpu: string, requirements = [ON_DEMAND], spec = {}) =>
    planFor([nodePool('default', { requirements }), pendingPods('app', 6, sized(cpu, '128Mi', spec))])
      .launches;

  test.each([
    ['t3.medium', 400],
    ['t4g.2xlarge', 3200],
    ['t2.xlarge', 900],
    ['trn1.2xlarge', undefined],
    ['m5.large', undefined],
  ])('%s has a baseline of %s millicores', (name, baseline) => {
    expect(catalog.byName.get(name)!.baselineCpu).toBe(baseline);
  });

  test.each(['20m', '150m', '900m', '3'])(
    'are not chosen, or fallen back on, past their baseline by pods of %s',
    (cpu) => {
      const launches = launchesFor(cpu);
      expect(launches.flatMap(({ pods }) => pods)).toHaveLength(6);
      for (const launch of launches)
        expect(
          listed(launch).filter(({ baselineCpu = Infinity }) => baselineCpu < launch.requested.cpu!),
        ).toEqual([]);
    },
  );

  test('are chosen within it', () => {
    expect(launchesFor('20m')[0]!.instanceType).toMatch(/^t/);
  });

  test('are filled as any other where the pool or the pod allows nothing else', () => {
    const family = { [EC2_LABEL.family]: 't3' };
    const ofPool = launchesFor('300m', [ON_DEMAND, oneOf(EC2_LABEL.family, 't3', 'g5')]);
    for (const launches of [ofPool, launchesFor('300m', [ON_DEMAND], { nodeSelector: family })])
      expect(
        launches.some(
          (launch) => launch.requested.cpu! > catalog.byName.get(launch.instanceType)!.baselineCpu!,
        ),
      ).toBe(true);
  });

  test('are filled for pods that only they hold', () => {
    const requirements = [ON_DEMAND, oneOf(LABEL.instanceType, 't3.2xlarge', 'm5.large')];
    expect(launchesFor('2', requirements).map(({ pods }) => pods.length)).toEqual([3, 3]);
  });

  test.each([
    ['1200m', 0],
    ['200m', 1],
  ])('take a pod of %s from a steady node in %i commands', (cpu, commands) => {
    const pool = (...types: string[]) =>
      nodePool('default', {
        requirements: [ON_DEMAND, oneOf(LABEL.instanceType, ...types)],
        disruption: { consolidateAfter: '0s' },
      });
    const objects = [
      ['t3.xlarge', '1', '9Gi'],
      ['m5.large', cpu, '1Gi'],
    ].flatMap(([type, size, memory], index) => {
      const [pod] = pendingPods(`app${index}`, 1, sized(size!, memory!));
      const [nodeClaim, node] = running(planFor([pool(type!), pod!]).launches[0]!, `n${index}`);
      const status = { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] };
      return [nodeClaim, { ...node, status }, boundTo(`n${index}`, pod!)];
    });
    const plan = disrupt(snapshotOf([pool('t3.xlarge', 'm5.large'), ...objects], { nominations: new Map() }));
    expect(plan.commands).toHaveLength(commands);
  });

  test('take a pod that no steady type of the pool holds', () => {
    const launches = launchesFor('3500m', [ON_DEMAND, oneOf(LABEL.instanceType, 't3.xlarge', 'm5.large')]);
    expect(launches.map(({ instanceType }) => instanceType)).toEqual(Array(6).fill('t3.xlarge'));
  });
});
