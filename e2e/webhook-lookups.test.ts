// What an admission reads in a large namespace, and whether it sees writes that its caches have not.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { listen } from '../kube/index.js';
import { putInForce } from './support/admission.js';
import { crowdedNamespace } from './support/crowded-namespace.js';
import { deployment, disruptionBudget, type Json, policy, useCluster } from './support/index.js';
import { expectDenied, expectWarned, SIZED } from './support/webhook-scenes.js';

const cluster = useCluster();
const namespace = 'crowded';
const RULES = [
  SIZED,
  { name: 'drainable', drainablePDB: {} },
  { name: 'covered', requirePDB: { onCreate: 'Deny', minReplicas: 5 } },
];

/** The webhook's requests inside the namespace. Its caches and its audit ask across all namespaces. */
const reads: URL[] = [];
const listed = () =>
  reads.filter((url) => !url.searchParams.has('watch')).map(({ pathname }) => pathname.split('/').at(-1));
let areCachesCutOff = false;
let isHistoryGone = false;

const relay = createServer((call, answer) => {
  const url = new URL(call.url!, cluster.plane.url);
  const isWatch = url.searchParams.has('watch');
  const isLookup = url.pathname.includes(`/namespaces/${namespace}/`) && call.method === 'GET';
  if (isLookup) reads.push(url);
  if (isLookup && isWatch && isHistoryGone)
    return void answer.end(`${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n`);
  const headers = { ...call.headers, host: url.host, authorization: `Bearer ${cluster.plane.adminToken}` };
  const forwarded = request(url, { method: call.method, headers, ca: cluster.plane.ca }, (response) => {
    answer.writeHead(response.statusCode!, response.headers).flushHeaders();
    response.on('data', (chunk) => (areCachesCutOff && isWatch && !isLookup) || answer.write(chunk));
    response.on('error', () => undefined).on('close', () => answer.end());
  });
  answer.on('close', () => forwarded.destroy());
  call.pipe(forwarded.on('error', () => answer.destroy()));
});

const budget = (name: string, spec: object, app = name): Json => {
  const made = disruptionBudget(app, spec, namespace);
  return { ...made, metadata: { name, namespace } };
};
const service = (name: string, replicas: number) => deployment(name, { namespace, replicas });

beforeAll(async () => {
  await crowdedNamespace(cluster, namespace, { deployments: 20, revisions: 2 });
  const server = `http://127.0.0.1:${await listen(relay, '127.0.0.1', 0)}`;
  const kubeconfig = `${cluster.kubeconfig}-relayed`;
  writeFileSync(
    kubeconfig,
    JSON.stringify({
      clusters: [{ name: 'relay', cluster: { server, 'insecure-skip-tls-verify': true } }],
      users: [{ name: 'relay', user: {} }],
      contexts: [{ name: 'relay', context: { cluster: 'relay', user: 'relay' } }],
      'current-context': 'relay',
    }),
  );
  await cluster.startWebhook({ kubeconfig });
  await putInForce(cluster, policy('rules', RULES, { rollbackWindow: '1h' }));
});
beforeEach(() => {
  reads.length = 0;
  isHistoryGone = false;
});
afterAll(() => relay.close().closeAllConnections());

describe('in a large namespace', () => {
  test('a good PDB lists nothing, whether it comes before its workload or after', async () => {
    expectWarned(await cluster.tryApply([budget('unborn', { minAvailable: 1 })], '--dry-run=server'));
    expectWarned(await cluster.tryApply([budget('app-0', { minAvailable: 2 })], '--dry-run=server'));
    expect(listed()).toEqual([]);
  });

  test('a PDB whose spec stays reads nothing', async () => {
    await cluster.kubectl(['label', 'pdb', '-n', namespace, 'app-1', 'team=shop', '--dry-run=server']);
    expect(reads).toEqual([]);
  });

  test('a denial lists no kind of which there are many', async () => {
    expectDenied(await cluster.tryApply([budget('app-2', { minAvailable: 3 })]), 'drainable');
    expectDenied(await cluster.tryApply([service('uncovered', 5)]), 'covered');
    expect(listed()).toContain('statefulsets');
    expect(listed().filter((it) => /deployments|replicasets|budgets|^jobs/.test(it!))).toEqual([]);
  });

  test("the search for a rollback asks only for the workload's own history", async () => {
    const made = service('by-expression', 1);
    const terms = [
      { key: 'app', operator: 'In', values: ['by-expression', 'other'] },
      { key: 'app', operator: 'Exists' },
      { key: 'track', operator: 'NotIn', values: ['canary'] },
      { key: 'debug', operator: 'DoesNotExist' },
    ];
    made.spec.selector = { matchExpressions: terms };
    await cluster.apply([made]);
    made.spec.template.spec.containers[0].resources = {};
    expectDenied(await cluster.tryApply([made]), 'sized-pods');
    const searches = reads.filter(({ pathname }) => pathname.endsWith('/replicasets'));
    expect(searches.map((url) => url.searchParams.get('labelSelector'))).toEqual([
      'app in (by-expression,other),app,track notin (canary),!debug',
    ]);
    expect((await cluster.api('GET', searches[0]!.pathname + searches[0]!.search)).items).toEqual([]);
  });
});

// The webhook keeps no record of the workloads that it admits, so this is also what a second replica would see.
describe('while the caches hear nothing', () => {
  beforeAll(() => void (areCachesCutOff = true));

  test('of a workload and a PDB that blocks it, the second is denied', async () => {
    const pair = (name: string) => [service(name, 2), budget(name, { minAvailable: 2 })];
    const [workloadFirst, budgetFirst] = [
      await cluster.tryApply(pair('one')),
      await cluster.tryApply(pair('two').reverse()),
    ];
    expectDenied(workloadFirst, 'drainable');
    expect(workloadFirst.stdout).toBe('deployment.apps/one created\n');
    expectDenied(budgetFirst, 'drainable');
    expect(budgetFirst.stdout).toBe('poddisruptionbudget.policy/two created\n');
  });

  test('a PDB sees a change of replicas, in both directions', async () => {
    const resize = (name: string, replicas: number, minAvailable: number) =>
      cluster
        .kubectl(['scale', 'deployment', '-n', namespace, name, `--replicas=${replicas}`])
        .then(() => cluster.tryApply([budget(name, { minAvailable })]));
    expectDenied(await resize('app-3', 2, 2), 'drainable');
    expect(await resize('app-4', 4, 3)).toMatchObject({ code: 0 });
  });

  test('a PDB sees that another has come, and that one has gone', async () => {
    const loose = { maxUnavailable: 1 };
    await cluster.apply([service('three', 2), budget('three', loose)]);
    expectDenied(await cluster.tryApply([budget('second', loose, 'three')]), 'drainable');
    await cluster.kubectl(['delete', 'pdb', '-n', namespace, 'app-5', '--wait=false']);
    expectWarned(await cluster.tryApply([budget('renamed', loose, 'app-5')]));
  });

  test('a workload sees the PDB that it needs, even if the API server has no history left', async () => {
    expectWarned(await cluster.tryApply([budget('four', { maxUnavailable: 1 }), service('four', 5)]));
    await cluster.apply([budget('five', { maxUnavailable: 1 })]);
    isHistoryGone = true;
    expectWarned(await cluster.tryApply([service('five', 5)]));
  });
});
