import { describe, expect, test } from '@jest/globals';
import { guardrailsOf } from '../../policies/engine/guardrails.js';
import { offeringKey } from '../../policies/model/catalog/catalog.js';
import { HOUR, MINUTE } from '../../policies/model/duration.js';
import { LABEL } from '../../policies/model/labels.js';
import { EC2_LABEL } from '../../policies/providers/aws/labels.js';
import { budget, namespace, ownedBy, requirement } from '../../policies/testing/objects.js';
import { worldOf } from '../../policies/testing/worlds.js';
import { iso } from '../controllers/disruption/testing/memory-cluster.js';
import { generalPool, grow, oversizedNode, revised } from '../controllers/disruption/testing/scenes.js';
import { Simulation } from '../controllers/disruption/testing/simulation.js';
import { disrupt, disruptWork } from './disrupt.js';
import { explainDisruption, formatDisruptionPlan } from '../../cli/plan/disruption-text.js';
import { provision } from './provision.js';

const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };

const planOf = ({ cluster }: Simulation, options = {}, changes = {}) =>
  disrupt({ ...(cluster.snapshot() as object), ...changes } as never, options);
const codesOf = (plan) =>
  [...plan.removals, ...plan.commands]
    .map(({ reason }) => reason)
    .concat(plan.blocked.map(({ code }) => code));
const under = (rules) => ({ guardrails: guardrailsOf(worldOf(rules, [namespace('shop')])) });
const drift = (simulation: Simulation) =>
  simulation.setPool(revised(simulation.cluster.pools.get('default')));

function changePods({ cluster }: Simulation, metadata: object, spec: object = {}) {
  for (const pod of cluster.pods.values()) {
    cluster.put({ ...pod, metadata: { ...pod.metadata, ...metadata }, spec: { ...pod.spec, ...spec } });
  }
}

/** Nodes of 2 CPUs, each with one pod of `cpu` left. */
async function smallNodes(count: number, cpu: string, poolOptions = {}) {
  const simulation = new Simulation(1);
  simulation.setPool(generalPool('default', { ...poolOptions, cpus: [2] }));
  await grow(simulation, () => simulation.deploy('api', count, { cpu: '1500m' }));
  simulation.deploy('api', count, { cpu });
  changePods(simulation, {}, { containers: [{ name: 'api', resources: { requests: { cpu } } }] });
  return simulation;
}

describe('consolidation', () => {
  describe('in a pool with burstable types', () => {
    const mixed = (...types: string[]) =>
      generalPool('default', {
        requirements: [
          requirement(LABEL.capacityType, 'In', 'on-demand'),
          requirement(LABEL.instanceType, 'In', ...types),
        ],
      });

    /** The types that replace a node which was launched when the pool allowed no other. */
    async function replacementsOf(type: string, cpu: string, others: string[]) {
      const simulation = new Simulation(1);
      simulation.setPool(mixed(type));
      await grow(simulation, () => simulation.deploy('api', 2, { cpu, memory: '256Mi' }));
      simulation.setPool(mixed(type, ...others));
      await simulation.runFor(10 * MINUTE);
      return [...simulation.cluster.nodes.values()].map(
        ({ metadata }) => metadata.labels[LABEL.instanceType],
      );
    }

    test.each([
      ['saves nothing by passing a baseline', 'c6g.xlarge', '1500m', ['t4g.small'], ['c6g.xlarge']],
      ['finds the steady saving', 'c6g.2xlarge', '1500m', ['t4g.small', 'c6g.xlarge'], ['c6g.xlarge']],
      ['saves within a baseline', 'c6g.xlarge', '100m', ['t4g.small'], ['t4g.small']],
      [
        'passes it for pods that no steady type holds',
        't4g.2xlarge',
        '1500m',
        ['t4g.xlarge', 'c6g.medium'],
        ['t4g.xlarge'],
      ],
    ])('it %s', async (_, type, cpu, others, expected) => {
      expect(await replacementsOf(type, cpu, others)).toEqual(expected);
    });
  });

  test('replaces a node with a strictly cheaper one, whichever option launches', async () => {
    const simulation = await oversizedNode();
    const { commands, savingPerHour } = planOf(simulation);
    expect(commands).toMatchObject([
      { reason: 'Underutilized', launches: [{ instanceType: 'c6a.large' }], surge: [] },
    ]);
    expect(savingPerHour).toBeCloseTo(simulation.price - commands[0].launches[0].pricePerHour);
    const { values } = commands[0].launches[0].nodeClaim.spec.requirements.find(
      ({ key }) => key === LABEL.instanceType,
    );
    const prices = values.flatMap((name) =>
      simulation.cluster.catalog.byName.get(name).offerings.map(({ price }) => price),
    );
    expect(Math.max(...prices)).toBeLessThan(simulation.price);
  });

  test('deletes nodes whose pods fit on others, and keeps those others', async () => {
    const plan = planOf(await smallNodes(4, '900m'));
    expect(plan.commands.map(({ launches }) => launches)).toEqual([[], []]);
    expect(plan.blocked.map(({ code }) => code)).toEqual(['PodsArriving', 'PodsArriving']);
  });

  test('repacks many nodes into many where no single node can go', async () => {
    const simulation = await smallNodes(6, '1200m');
    simulation.setPool(generalPool('default', { cpus: [2, 4] }));
    const [command] = planOf(simulation).commands;
    expect([command.nodes.length, command.launches.length]).toEqual([6, 2]);
  });

  test('keeps the node of a pod that is past a limit on size, says why, and goes on with the others', async () => {
    const simulation = await smallNodes(4, '900m');
    const [pod] = simulation.cluster.pods.values();
    const tolerations = Array.from({ length: 1001 }, (_, index) => ({ key: `t${index}` }));
    simulation.cluster.put({ ...pod, spec: { ...pod.spec, tolerations } });
    const { commands, blocked } = planOf(simulation);
    expect(blocked).toContainEqual(
      expect.objectContaining({
        code: 'NoReplacement',
        message: expect.stringContaining(
          `skips pod shop/${pod.metadata.name}: its spec.tolerations has 1001`,
        ),
      }),
    );
    expect(commands).toHaveLength(2);
  });

  test('leaves a well packed cluster alone', async () => {
    expect(codesOf(planOf(await smallNodes(2, '1500m')))).toEqual(['NoSaving', 'NoSaving']);
  });

  test('replaces one spot node only from 15 cheaper types', async () => {
    const simulation = await oversizedNode({ poolOptions: { capacityTypes: ['spot'] } });
    const [{ launches }] = planOf(simulation).commands;
    expect(
      launches[0].nodeClaim.spec.requirements.find(({ key }) => key === LABEL.instanceType).values,
    ).toHaveLength(15);
    const narrow = generalPool('default', { capacityTypes: ['spot'] });
    narrow.spec.template.spec.requirements.push(requirement(EC2_LABEL.family, 'In', 'c6a', 'c5a', 'm6a'));
    simulation.setPool(narrow);
    expect(codesOf(planOf(simulation))).toEqual(['TooFewSpotTypes']);
  });

  test('gives up no preference to save money', async () => {
    const simulation = await smallNodes(2, '100m');
    const podAffinityTerm = { topologyKey: LABEL.hostname, labelSelector: { matchLabels: { app: 'api' } } };
    const preferredDuringSchedulingIgnoredDuringExecution = [{ weight: 1, podAffinityTerm }];
    changePods(
      simulation,
      {},
      { affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution } } },
    );
    expect(planOf(simulation).commands).toEqual([]);
  });

  test.each([
    [{ consolidationPolicy: 'WhenEmpty' }, 2, 'ConsolidationOff'],
    [{ consolidationPolicy: 'WhenEmpty' }, 0, 'Empty'],
    [{ consolidateAfter: 'Never' }, 0, 'ConsolidationOff'],
    [{ consolidateAfter: '3m' }, 0, 'ConsolidateAfter'],
    [{ consolidateAfter: '1m' }, 0, 'Empty'],
    [{ consolidationPolicy: 'Balanced' }, 2, 'Underutilized'],
    [{ budgets: [{ nodes: '0', reasons: ['Underutilized'] }] }, 2, 'NodeBudget'],
    [{ budgets: [{ nodes: '0', reasons: ['Underutilized'] }] }, 0, 'Empty'],
  ])('with %j and %i pods: %s', async (disruption, replicas, code) => {
    expect(codesOf(planOf(await oversizedNode({ poolOptions: { disruption }, replicas })))).toEqual([code]);
  });

  test('Balanced refuses a command that disturbs more than twice its share', async () => {
    const simulation = await smallNodes(3, '1200m', { disruption: { consolidationPolicy: 'Balanced' } });
    simulation.setPool(generalPool('default', { disruption: { consolidationPolicy: 'Balanced' } }));
    expect(planOf(simulation).commands).toEqual([]);
    simulation.setPool(generalPool('default'));
    expect(planOf(simulation).commands).toHaveLength(1);
  });

  test('counts nodes that are not Ready against the budget', async () => {
    const simulation = await smallNodes(6, '100m', { disruption: { budgets: [{ nodes: '34%' }] } });
    expect(planOf(simulation).commands).toHaveLength(3);
    const [node] = simulation.cluster.nodes.values();
    simulation.cluster.put({ ...node, status: { ...node.status, conditions: [] } });
    expect(planOf(simulation).commands).toHaveLength(2);
  });

  test('says so when it runs out of steps', async () => {
    expect(codesOf(disrupt((await oversizedNode()).cluster.snapshot(), { steps: 0 }))).toEqual([
      'NotConsidered',
    ]);
  });
});

describe('blockers', () => {
  test.each([
    ['true', 'DoNotDisrupt'],
    ['10m', 'DoNotDisrupt'],
    ['1m', 'Underutilized'],
    ['false', 'Underutilized'],
  ])('do-not-disrupt: %s on a pod gives %s', async (value, code) => {
    const simulation = await oversizedNode({ annotations: { 'karpenter.sh/do-not-disrupt': value } });
    expect(codesOf(planOf(simulation))).toEqual([code]);
  });

  test('each is priced, and explained', async () => {
    const simulation = await oversizedNode({ maxUnavailable: 0 });
    const plan = planOf(simulation);
    expect(plan.blocked[0].costPerHour).toBeCloseTo(0.306 - 0.0765);
    expect(explainDisruption(plan, plan.blocked[0].node)).toEqual([
      expect.stringMatching(
        /\[PodDisruptionBudget\] PodDisruptionBudget "api" allows no eviction of pod shop\/api-/,
      ),
      expect.stringMatching(/^Removing it would save \$0\.2(29|30) an hour/),
    ]);
    expect(formatDisruptionPlan(plan).join('\n')).toMatch(/1 node blocked, costing \$0\.2/);
  });

  test('a PDB from a file, with no status, is worked out', async () => {
    const simulation = await oversizedNode();
    const codes = [1, 2].map((minAvailable) =>
      codesOf(planOf(simulation, {}, { pdbs: [budget({ minAvailable })] })),
    );
    expect(codes).toEqual([['Underutilized'], ['PodDisruptionBudget']]);
  });

  test("a PDB over a DaemonSet's pod, unless the drain leaves that pod alone", async () => {
    const simulation = await oversizedNode({ maxUnavailable: 0 });
    changePods(simulation, ownedBy('DaemonSet', 'api'));
    expect(codesOf(planOf(simulation))).toEqual(['PodDisruptionBudget']);
    changePods(simulation, {}, { tolerations: [{ operator: 'Exists' }] });
    expect(codesOf(planOf(simulation))).toEqual(['Empty']);
  });

  test('a command that failed does not keep a node that has since emptied', async () => {
    const codesAfterFailure = async (replicas: number) => {
      const simulation = await oversizedNode({ replicas });
      const [nodeClaim] = simulation.cluster.nodeClaims.keys();
      const history = [{ nodeClaim, nodePool: 'default', at: simulation.cluster.time, failed: 'Pool' }];
      return codesOf(planOf(simulation, { log: { commands: [], history } }));
    };
    expect([await codesAfterFailure(2), await codesAfterFailure(0)]).toEqual([['MoveFailed'], ['Empty']]);
  });

  test('the only Ready replica of two is a single replica', async () => {
    const simulation = await oversizedNode();
    const [crashing, serving] = simulation.cluster.pods.values();
    simulation.cluster.put({ ...crashing, status: { phase: 'Running', conditions: [] } });
    expect(planOf(simulation).commands[0].surge).toEqual([`shop/${serving.metadata.name}`]);
  });

  test('a pod whose replacement admission would refuse, or that has no controller', async () => {
    const simulation = await oversizedNode();
    const limited = under({ podRequests: { requests: ['cpu'], limits: ['memory'] } });
    expect(codesOf(planOf(simulation, {}, limited))).toEqual(['Underutilized']);
    changePods(simulation, ownedBy('Cache', 'api', 'example.test/v1'));
    expect(planOf(simulation, {}, limited).blocked).toMatchObject([
      { code: 'AdmissionRefused', message: expect.stringContaining('[rule]') },
    ]);
    changePods(simulation, { ownerReferences: undefined });
    expect(codesOf(planOf(simulation))).toEqual(['UnmanagedPod']);
  });

  test.each([
    ['in use', 0],
    ['expired', HOUR],
  ])('the pass pauses between the nodes whose pods it judges, when they are %s', async (_, age) => {
    const simulation = await smallNodes(4, '1500m', { template: { expireAfter: '1h' } });
    simulation.cluster.time += age;
    const judged = [0];
    const refusals = () => {
      judged[judged.length - 1]++;
      return [{ rule: 'rule', path: 'spec', message: 'is refused' }];
    };
    const snapshot = simulation.cluster.snapshot();
    const work = disruptWork({ ...snapshot, guardrails: { ...snapshot.guardrails, refusals } });
    while (!work.next().done) judged.push(0);
    expect(Math.max(...judged)).toBe(1);
  });

  test('pods that could go only where policy forbids', async () => {
    const simulation = await oversizedNode({ poolOptions: { capacityTypes: ['spot'] } });
    drift(simulation);
    const gated = under({ capacityGate: { capacityTypes: ['spot'], allowedNamespaces: ['batch'] } });
    expect(codesOf(planOf(simulation, {}, gated))).toEqual(['PolicyGate']);
  });

  test.each([
    [{ minSavingPerHour: 0.3 }, 'MinSaving'],
    [{ minSavingPercent: 80 }, 'MinSaving'],
    [{ minSavingPercent: 70 }, 'Underutilized'],
    [{ minNodeAge: '1h' }, 'MinNodeAge'],
    [{ quietHours: [{ from: '09:00', to: '10:00' }], timeZone: 'Asia/Tokyo' }, 'QuietHours'],
    [{ quietHours: [{ from: '09:00', to: '10:00' }] }, 'Underutilized'],
  ])('the pace %j gives %s', async (disruptionPace, code) => {
    expect(codesOf(planOf(await oversizedNode(), {}, under({ disruptionPace })))).toEqual([code]);
  });

  test('the hourly rate counts what the log remembers', async () => {
    const simulation = await smallNodes(6, '100m');
    const ago = (time: number, reason = 'Empty') => ({
      at: simulation.cluster.time - time,
      nodePool: 'default',
      reason,
    });
    const history = [ago(61 * MINUTE), ago(59 * MINUTE), ago(MINUTE, 'Interrupted')];
    const plan = planOf(
      simulation,
      { log: { commands: [], history } },
      under({ disruptionPace: { maxPerHour: 3 } }),
    );
    expect(plan.commands).toHaveLength(2);
    expect(codesOf(plan)).toContain('HourlyRate');
  });

  test('a single replica surges where its Deployment allows, and is otherwise left', async () => {
    const simulation = await oversizedNode({ replicas: 1 });
    const [deployment] = simulation.cluster.workloads.values();
    const recreated = {
      workloads: [{ ...deployment, spec: { ...deployment.spec, strategy: { type: 'Recreate' } } }],
    };
    const told = (singleReplicas: string) => under({ disruptionPace: { singleReplicas } });
    expect(planOf(simulation).commands[0].surge).toHaveLength(1);
    expect(codesOf(planOf(simulation, {}, recreated))).toEqual(['SingleReplica']);
    expect(codesOf(planOf(simulation, {}, told('Leave')))).toEqual(['SingleReplica']);
    expect(planOf(simulation, {}, { ...recreated, ...told('Evict') }).commands).toMatchObject([
      { surge: [] },
    ]);
  });
});

describe('drift', () => {
  test('follows the template and the requirements, but not a wider pool or its limits', async () => {
    const simulation = await smallNodes(1, '1500m');
    simulation.setPool(generalPool('default', { cpus: [2, 64], limits: { cpu: 100 }, weight: 5 }));
    expect(codesOf(planOf(simulation))).toEqual(['NoSaving']);
    simulation.setPool(generalPool('default', { cpus: [4] }));
    expect(planOf(simulation).commands).toMatchObject([
      { reason: 'Drifted', message: expect.stringContaining('instance-cpu') },
    ]);
    simulation.setPool(revised(generalPool('default')));
    expect(planOf(simulation).commands).toMatchObject([{ reason: 'Drifted', launches: [{}] }]);
  });

  test('with a terminationGracePeriod, passes a do-not-disrupt pod but not a do-not-disrupt node', async () => {
    const poolOptions = { template: { terminationGracePeriod: '1h' } };
    const simulation = await oversizedNode({ poolOptions, annotations: DO_NOT_DISRUPT });
    expect(codesOf(planOf(simulation))).toEqual(['DoNotDisrupt']);
    drift(simulation);
    expect(codesOf(planOf(simulation))).toEqual(['Drifted']);
    const [node] = simulation.cluster.nodes.values();
    simulation.cluster.put({ ...node, metadata: { ...node.metadata, annotations: DO_NOT_DISRUPT } });
    expect(planOf(simulation).blocked).toMatchObject([{ code: 'DoNotDisrupt', due: expect.any(String) }]);
  });

  test('passes a pod with no controller, unless policy says to leave it', async () => {
    const simulation = await oversizedNode();
    changePods(simulation, { ownerReferences: undefined });
    drift(simulation);
    expect(codesOf(planOf(simulation))).toEqual(['Drifted']);
    const leave = under({ disruptionPace: { singleReplicas: 'Leave' } });
    expect(codesOf(planOf(simulation, {}, leave))).toEqual(['UnmanagedPod']);
  });

  test('neither surges a do-not-disrupt pod, nor launches for it until its time is nearly up', async () => {
    const poolOptions = { template: { terminationGracePeriod: '1h' } };
    const simulation = await oversizedNode({ poolOptions, annotations: DO_NOT_DISRUPT, replicas: 1 });
    const { cluster } = simulation;
    drift(simulation);
    expect(planOf(simulation).commands).toMatchObject([{ reason: 'Drifted', launches: [], surge: [] }]);
    expect(codesOf(planOf(simulation, {}, { catalogs: new Map() }))).toEqual(['NoReplacement']);
    await simulation.runFor(2 * MINUTE);
    const launchesAfter = (time: number) => {
      cluster.time += time;
      return provision(cluster.snapshot()).launches.length;
    };
    expect([launchesAfter(50 * MINUTE), launchesAfter(6 * MINUTE), cluster.evictions]).toEqual([0, 1, 0]);
  });

  test('replaces the nodes of a static pool, within its limit', async () => {
    const simulation = await smallNodes(3, '100m');
    simulation.setPool(revised(generalPool('default', { replicas: 3, limits: { nodes: 5 } })));
    expect(codesOf(planOf(simulation))).toEqual(['Drifted', 'Drifted', 'LimitReached']);
  });

  test.each([
    [{}, undefined],
    [{ terminationGracePeriod: '1h' }, DO_NOT_DISRUPT],
  ])('with %j, waits while its pool is too far past a limit, and says so', async (template, annotations) => {
    const simulation = await oversizedNode({ poolOptions: { template }, annotations });
    const limitTo = (cpu: number) =>
      simulation.setPool(revised(generalPool('default', { template, limits: { cpu } })));
    limitTo(1);
    const plan = planOf(simulation);
    expect(explainDisruption(plan, plan.blocked[0].node)).toEqual([
      expect.stringContaining('It is due to be replaced'),
      expect.stringMatching(
        /\[LimitReached\] its replacement must launch before .*spec\.limits\.cpu of 1 has 1 left.* takes 2\.$/,
      ),
    ]);
    limitTo(8);
    expect(codesOf(planOf(simulation))).toEqual(['Drifted']);
  });
});

describe('forceful removal', () => {
  test('a pool at its limit replaces an expired node whose drain waits for a PDB', async () => {
    const disruption = { consolidateAfter: 'Never' };
    const poolOptions = { template: { expireAfter: '1h' }, limits: { nodes: 1 }, disruption };
    const simulation = await oversizedNode({ poolOptions, maxUnavailable: 1 });
    const [expired] = simulation.cluster.nodeClaims.keys();
    simulation.cluster.time += HOUR;
    await simulation.runFor(5 * MINUTE);
    expect([...simulation.cluster.nodeClaims.keys()]).toEqual([expect.not.stringMatching(expired)]);
    expect(simulation.isAtRest).toBe(true);
  });

  test('an expired node stays while there is known to be no capacity for its pods', async () => {
    const simulation = await oversizedNode({ poolOptions: { template: { expireAfter: '1h' } } });
    const { cluster } = simulation;
    cluster.time += HOUR;
    const everything = [...cluster.catalog.byName.values()].flatMap(({ name, offerings }) =>
      offerings.map((offering) => offeringKey(name, offering)),
    );
    expect(planOf(simulation, {}, { unavailable: new Set(everything) }).blocked).toMatchObject([
      {
        code: 'NoReplacement',
        message: expect.stringContaining('capacity'),
        due: expect.stringContaining('expireAfter'),
      },
    ]);
    expect(codesOf(planOf(simulation))).toEqual(['Expired']);
  });

  test('a node that never initialized is repaired or expires, and is removed only once', async () => {
    const simulation = await oversizedNode({ poolOptions: { template: { expireAfter: '1h' } }, replicas: 0 });
    const { cluster } = simulation;
    const [node] = cluster.nodes.values();
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: iso(cluster.time) }];
    const labels = { ...node.metadata.labels, 'karpenter.sh/initialized': 'false' };
    cluster.put({ ...node, metadata: { ...node.metadata, labels }, status: { ...node.status, conditions } });
    cluster.changeNodeClaim(cluster.live.state.nodeClaimOf(node).metadata.name, {}, { conditions: [] });
    expect(codesOf(planOf(simulation))).toEqual([]);
    cluster.time += HOUR;
    expect(codesOf(planOf(simulation))).toEqual(['Expired']);
    expect(codesOf(planOf(simulation, { repairAfter: MINUTE }))).toEqual(['Unhealthy']);
  });

  test('expiry passes budgets and do-not-disrupt, but waits for a class that is not Ready', async () => {
    const poolOptions = { template: { expireAfter: '1h' }, disruption: { budgets: [{ nodes: '0' }] } };
    const simulation = await oversizedNode({ poolOptions, annotations: DO_NOT_DISRUPT });
    expect(codesOf(planOf(simulation))).toEqual(['DoNotDisrupt']);
    simulation.cluster.time += HOUR;
    expect(codesOf(planOf(simulation))).toEqual(['Expired']);
    expect(planOf(simulation, {}, { catalogs: new Map() }).blocked).toMatchObject([
      { code: 'NoReplacement', message: expect.stringContaining('"default" is not Ready') },
    ]);
  });

  test.each([
    [2, undefined, []],
    [2, 31 * MINUTE, []],
    [2, 30 * MINUTE, ['Unhealthy', 'Unhealthy']],
    [3, 30 * MINUTE, ['RepairCutOff', 'RepairCutOff', 'RepairCutOff']],
  ])('%i of 6 nodes unhealthy for 30m, repaired after %s ms', async (count, repairAfter, expected) => {
    const simulation = await smallNodes(6, '1500m');
    const { nodes, time } = simulation.cluster;
    const conditions = [{ type: 'Ready', status: 'Unknown', lastTransitionTime: iso(time - 30 * MINUTE) }];
    for (const node of [...nodes.values()].slice(0, count))
      simulation.cluster.put({ ...node, status: { ...node.status, conditions } });
    expect(codesOf(planOf(simulation, { repairAfter })).filter((code) => code !== 'NoSaving')).toEqual(
      expected,
    );
  });
});
