// Admission in a large cluster beside a small one: CPU, and memory over a million admissions.
import assert from 'node:assert/strict';
import { eventually } from '../../cli/sandbox/wait.js';
import { admissionReview, putInForce } from '../support/admission.js';
import { deployment, disruptionBudget, policy } from '../support/builders.js';
import { Cluster } from '../support/cluster.js';
import { drive, inTurns, residentMegabytes, verdictsOf, type Target } from './admission/load.js';
import { podsFor } from './admission/reviews.js';
import { banisterTarget, POD_RULES } from './admission/servers.js';
import { figure, median, ratio } from './report.js';

interface Size {
  namespaces: number;
  budgets: number;
  workloads: number;
  rules: number;
}

const SMALL: Size = { namespaces: 10, budgets: 10, workloads: 10, rules: 10 };
const LARGE: Size = { namespaces: 5000, budgets: 10_000, workloads: 20_000, rules: 200 };
const ADMISSIONS = Number(process.env.BENCH_ADMISSIONS ?? 1_000_000);
const MEMORY_SAMPLES = 20;
const ROUNDS = { rounds: 5, count: 5000 };
const COMMON_RULES = [
  ...POD_RULES,
  { name: 'covered-by-pdb', requirePDB: { minReplicas: 2, onCreate: 'Deny' } },
  { name: 'drainable', drainablePDB: {} },
];

const [smallCluster, largeCluster] = [new Cluster(), new Cluster()];
try {
  const sides = [await prepare(smallCluster, SMALL), await prepare(largeCluster, LARGE)] as const;
  const [, large] = sides;
  const verdicts = await verdictsOf(large.target, large.bodies);
  assert.deepEqual(verdicts, await verdictsOf(sides[0].target, sides[0].bodies), 'the two sizes disagree');
  assert.ok(verdicts.includes('allowed') && verdicts.includes('[sized-pods]'));
  await compare('each team has its own rules', [...sides]);

  const resident: number[] = [];
  while (resident.length < MEMORY_SAMPLES) {
    await drive(large.target, large.bodies, ADMISSIONS / MEMORY_SAMPLES);
    resident.push(residentMegabytes(large.target.pid));
  }
  const quarter = MEMORY_SAMPLES / 4;
  figure(`Highest resident memory over ${ADMISSIONS} admissions`, Math.max(...resident), {
    unit: 'MB',
    atMost: 200,
  });
  ratio(
    'Memory, last quarter ÷ first',
    median(resident.slice(-quarter)),
    median(resident.slice(0, quarter)),
    { atMost: 1.1 },
  );

  await putInForce(
    smallCluster,
    policyOf(SMALL, () => undefined),
  );
  await putInForce(
    largeCluster,
    policyOf(LARGE, () => undefined),
  );
  await compare('every rule applies to every object', [...sides]);
} finally {
  await Promise.all([smallCluster.stop(), largeCluster.stop()]);
}

async function compare(when: string, sides: { target: Target; bodies: string[] }[]): Promise<void> {
  const [small, large] = await inTurns(sides, ROUNDS);
  figure(`CPU, small, ${when}`, small!.cpuMicros, { unit: 'µs' });
  figure(`CPU, large, ${when}`, large!.cpuMicros, { unit: 'µs' });
  ratio(`CPU, large ÷ small, ${when}`, large!.cpuMicros, small!.cpuMicros, { atMost: 1.5 });
}

async function prepare(cluster: Cluster, size: Size): Promise<{ target: Target; bodies: string[] }> {
  const namespaceOf = (index: number) => `team-${index % size.namespaces}`;
  const appOf = (index: number) => `app-${Math.floor(index / size.namespaces)}`;
  await cluster.start();
  await times(size.namespaces, (index) => cluster.createNamespace(namespaceOf(index)));
  await times(size.budgets, (index) => {
    const budget = disruptionBudget(appOf(index), undefined, namespaceOf(index));
    return cluster.api(
      'POST',
      `/apis/policy/v1/namespaces/${namespaceOf(index)}/poddisruptionbudgets`,
      budget,
    );
  });
  await times(size.workloads, (index) => {
    const workload = deployment(appOf(index), { namespace: namespaceOf(index), replicas: 3 });
    return cluster.api('POST', `/apis/apps/v1/namespaces/${namespaceOf(index)}/deployments`, workload);
  });
  await cluster.apply([policyOf(size, (index) => ({ namespaces: [namespaceOf(index)] }))]);
  const webhook = await cluster.startWebhook({ flags: ['--audit-interval-seconds=3600'] });
  await eventually(async () => (await webhook.metric('banister_audit_last_success_timestamp_seconds')) > 0);

  // Every second object is a Deployment, so that the budgets are searched.
  const bodies = podsFor(5000, namespaceOf).map((pod, index) => {
    if (index % 2 === 0) return JSON.stringify(admissionReview(pod));
    const workload = deployment('app-0', { namespace: namespaceOf(index), replicas: 3, podSpec: pod.spec });
    return JSON.stringify(admissionReview(workload));
  });
  return { target: await banisterTarget(cluster, webhook), bodies };
}

/** The common rules, then one gate on a dedicated taint for each of many teams. */
function policyOf(size: Size, matchFor: (index: number) => object | undefined): object {
  const gates = Array.from({ length: size.rules - COMMON_RULES.length }, (_, index) => ({
    name: `dedicated-${index}`,
    match: matchFor(index),
    tolerationGate: {
      taints: [{ key: `pool-${index}`, effect: 'NoExecute' }],
      allowedNamespaces: ['platform'],
    },
    mode: 'Audit',
  }));
  return policy('measured', [...COMMON_RULES, ...gates]);
}

async function times(count: number, action: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async () => {
    while (next < count) await action(next++);
  };
  await Promise.all(Array.from({ length: 32 }, worker));
}
