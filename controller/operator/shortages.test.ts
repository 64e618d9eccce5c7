import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../policies/model/duration.js';
import { LABEL } from '../../policies/model/labels.js';
import { embeddedMarket } from '../../policies/providers/aws/market.js';
import { pool, requirement } from '../../policies/testing/objects.js';
import { Simulation } from '../controllers/disruption/testing/simulation.js';
import { provision } from '../plan/provision.js';
import { resolved, nodeClassWith, useFixture } from '../providers/aws/testing/fixture.js';
import { launch } from '../controllers/nodeclaim/launch.js';
import { createNodeClaims } from '../controllers/provisioning/provisioner.js';

const fixture = useFixture();
const APART = { topologyKey: LABEL.hostname, labelSelector: { matchLabels: { app: 'api' } } };
const poolOf = (type: string, weight = 1) =>
  pool(type, { requirements: [requirement(LABEL.capacityType, 'In', type)], weight });

/** 20 pods wait for a node each. The first pool is preferred. */
function shortOf(soldOut: RegExp, ...types: string[]) {
  const simulation = new Simulation(1, 5 * SECOND);
  simulation.disrupts = false;
  simulation.hasCapacity = (key) => !soldOut.test(key);
  types.forEach((type, at) => simulation.setPool(poolOf(type, 10 - at)));
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [APART] } };
  simulation.deploy('api', 20, { cpu: '1', memory: '1Gi' }, { spec: { affinity } });
  const labels = (key: string) => [...simulation.cluster.nodes.values()].map((it) => it.metadata.labels[key]);
  return { simulation, labels };
}

test.each(['spot', 'on-demand'])(
  'a pool with no %s tries seldom, and launches once it is back',
  async (type) => {
    const { simulation, labels } = shortOf(new RegExp(type), type);
    await simulation.runFor(2 * MINUTE);
    expect(simulation.capacityErrors).toBeLessThanOrEqual(20 + 6);
    await simulation.runFor(13 * MINUTE);
    expect(simulation.capacityErrors).toBeLessThanOrEqual(20 + 45);
    simulation.hasCapacity = () => true;
    await simulation.runFor(4.5 * MINUTE);
    expect(labels(LABEL.capacityType)).toEqual(Array(20).fill(type));
  },
);

test('pods fall back on an on-demand pool, and later ones get spot again', async () => {
  const { simulation, labels } = shortOf(/spot/, 'spot', 'on-demand');
  await simulation.runFor(2 * MINUTE);
  expect(labels(LABEL.capacityType)).toEqual(Array(20).fill('on-demand'));
  expect(simulation.capacityErrors).toBeLessThanOrEqual(20 + 6);
  simulation.hasCapacity = () => true;
  await simulation.runFor(3 * MINUTE);
  simulation.scale('api', 25);
  await simulation.runFor(1.5 * MINUTE);
  expect(labels(LABEL.capacityType).slice(20)).toEqual(Array(5).fill('spot'));
});

test.each([
  ['one zone', /us-east-1a/],
  ['some families', /^[tc]\d/],
])('a shortage in %s leaves the rest of spot in use', async (_name, soldOut) => {
  const { simulation, labels } = shortOf(soldOut, 'spot', 'on-demand');
  await simulation.runFor(1.5 * MINUTE);
  expect(labels(LABEL.capacityType)).toEqual(Array(20).fill('spot'));
  const avoided = [...simulation.cluster.live.state.snapshot().unavailable];
  expect(avoided.filter((key) => !soldOut.test(key))).toEqual([]);
});

test('a zone that pods are bound to is learnt in a few tries, and no other is avoided', async () => {
  const { simulation } = shortOf(/us-east-1a/, 'spot');
  const { template } = simulation.cluster.workloads.get('api').spec;
  const spec = { affinity: template.spec.affinity, nodeSelector: { [LABEL.zone]: 'us-east-1a' } };
  simulation.deploy('api', 20, { cpu: '1', memory: '1Gi' }, { spec });
  await simulation.runFor(2 * MINUTE);
  expect(simulation.capacityErrors).toBeLessThanOrEqual(20 + 6);
  const avoided = [...simulation.cluster.live.state.snapshot().unavailable];
  expect(new Set(avoided.map((key) => key.replace(/^[^/]+/, '')))).toEqual(new Set(['/us-east-1a/spot']));
});

test('larger sizes that were wrongly taken for sold out are found', async () => {
  const { simulation, labels } = shortOf(/\.(nano|micro|small|medium|large|xlarge)\//, 'spot');
  await simulation.runFor(2 * MINUTE);
  expect(labels(LABEL.instanceType)).toEqual(Array(20).fill(expect.stringMatching(/\.2xlarge$/)));
});

const CATEGORY = 'karpenter.k8s.aws/instance-category';

test("pods whose types are sold out hold up none of their pool's other pods", async () => {
  const { simulation, labels } = shortOf(/^[gp]\d/, 'on-demand');
  simulation.scale('api', 0);
  for (const family of ['g4dn', 'g5', 'g6'])
    for (const size of ['', 2, 4, 8, 16])
      for (const zone of 'abc') {
        const type = `${family}.${size}xlarge`;
        const nodeSelector = { [LABEL.instanceType]: type, [LABEL.zone]: `us-east-1${zone}` };
        simulation.deploy(`${type}-${zone}`, 1, { cpu: '3', memory: '8Gi' }, { spec: { nodeSelector } });
      }
  await simulation.runFor(185 * SECOND);
  simulation.scale('api', 20);
  await simulation.runFor(50 * SECOND);
  expect(labels(LABEL.capacityType)).toHaveLength(20);
});

test.each([
  [1, { [CATEGORY]: 'i' }, 50],
  [7, { [CATEGORY]: 'i' }, 50],
  [7, {}, 70],
])(
  'at minute %i of a shortage, a large pod for %j tries what is only guessed',
  async (at, nodeSelector, wait) => {
    const { simulation, labels } = shortOf(/^[cmrt]\d/, 'spot');
    const { affinity } = simulation.cluster.workloads.get('api').spec.template.spec;
    const spec = { affinity, nodeSelector: { [CATEGORY]: 'm' } };
    simulation.deploy('api', 3, { cpu: '1', memory: '1Gi' }, { spec });
    await simulation.runFor(at * MINUTE);
    simulation.deploy('big', 1, { cpu: '40', memory: '8Gi' }, { spec: { nodeSelector } });
    await simulation.runFor(wait * SECOND);
    expect(labels(LABEL.instanceType)).toHaveLength(1);
  },
);

test("a try on guessed offerings shares its pool's limit with the rest of the plan", async () => {
  const { simulation } = shortOf(/none/, 'spot');
  const { state } = simulation.cluster.live;
  simulation.scale('api', 0);
  for (const type of ['m5.large', 'c5.large']) {
    const spec = { nodeSelector: { [LABEL.instanceType]: type } };
    simulation.deploy(type, 1, { cpu: '1', memory: '1Gi' }, { spec });
  }
  const planned = (cpu: string) => {
    const limited = poolOf('spot');
    simulation.setPool({ ...limited, spec: { ...limited.spec, limits: { cpu } } });
    return provision(state.snapshot()).launches.map(({ instanceType }) => instanceType);
  };
  await simulation.step();
  for (const nodeClaim of simulation.cluster.list('NodeClaim')) simulation.cluster.drop(nodeClaim);
  state.guessed.add(...[...'abcdef'].map((zone) => `c5.large/us-east-1${zone}/spot`));
  expect([planned('4'), planned('2')]).toEqual([['m5.large', 'c5.large'], ['m5.large']]);
});

test.each(['InsufficientInstanceCapacity', 'MaxSpotInstanceCountExceeded'])(
  "EC2's %s is learnt in a few NodeClaims",
  async (code) => {
    const { simulation } = shortOf(/spot/, 'spot');
    const { cluster } = simulation;
    await simulation.step();
    for (const nodeClaim of cluster.list('NodeClaim')) cluster.drop(nodeClaim);
    const specs = embeddedMarket().types.map(({ spec }) => spec);
    fixture.aws.ec2.specs = specs.filter(({ name }) => /^[cmr][5-7]/.test(name));
    fixture.aws.ec2.shortage = () => code;
    const nodeClass = await resolved(fixture.cloud, nodeClassWith());
    const catalog = await fixture.cloud.catalog(nodeClass);
    const { state } = cluster.live;
    state.setCatalogs(new Map([['EC2NodeClass/default', catalog]]));
    state.usable = () => ({ nodeClass, catalog });
    const context = { ...cluster.live, cloud: fixture.cloud };
    const waves: number[] = [];
    while (waves.at(-1) !== 0) {
      await createNodeClaims(context, provision(state.snapshot()).launches);
      const made = cluster.list('NodeClaim');
      await Promise.all(made.map((nodeClaim) => launch(context, nodeClaim)));
      for (const nodeClaim of made) cluster.drop(nodeClaim);
      waves.push(made.length);
    }
    expect(waves[0]).toBe(20);
    expect(waves.length).toBeLessThanOrEqual(6);
    expect(Math.max(...waves.slice(1))).toBeLessThanOrEqual(1);
  },
);
