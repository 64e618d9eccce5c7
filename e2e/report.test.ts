import { beforeAll, describe, expect, test } from '@jest/globals';
import { groupNode, replicas } from '../cli/report/testing/dumps.js';
import { banister } from '../cli/testing/banister.js';
import { packagePath } from '../cli/package-files.js';
import { unique } from '../policies/model/collections.js';
import { billOf, Fleet, QUICK } from './support/fleet.js';
import {
  deployment,
  disruptionBudget,
  eventually,
  type Json,
  namespace,
  nodeClass,
  policy,
  requirement,
  useCluster,
} from './support/index.js';
import { listerOf } from './support/listers.js';

async function reportJson(args: string[], stdin?: string): Promise<Json> {
  const { code, stdout, stderr } = await banister(['report', '-o', 'json', ...args], { stdin });
  expect(stderr).not.toMatch(/error/i);
  expect(code).toBe(0);
  return JSON.parse(stdout);
}

const savingOf = (report: Json, name: string): Json => report.savings.find(({ lever }) => lever === name);

describe('a cluster of node groups, with no CRD', () => {
  const auditPolicy = packagePath('e2e', 'fixtures', 'audit-reader.yaml');
  const cluster = useCluster({
    crds: 'none',
    flags: { apiserver: [`--audit-policy-file=${auditPolicy}`, '--audit-log-path=-'] },
  });
  let report: Json;

  beforeAll(async () => {
    await cluster.apply([
      namespace('shop', { team: 'retail' }),
      deployment('cart', { namespace: 'shop', replicas: 2, requests: { cpu: '1', memory: '9Gi' } }),
      disruptionBudget('ledger', { maxUnavailable: 0 }, 'shop'),
    ]);
    const unknown = groupNode('d', { zone: 'b', type: 'z9.huge' });
    for (const node of [groupNode('a'), groupNode('b'), groupNode('c', { zone: 'b' }), unknown]) {
      await cluster.api('POST', '/api/v1/nodes', node);
      // No controller manager runs to lift the taint that a new node gets.
      await cluster.api('PATCH', `/api/v1/nodes/${node.metadata.name}`, { spec: { taints: [] } });
    }
    await eventually(() => cluster.kubectl(['create', 'serviceaccount', 'default', '-n', 'shop']));
    const pods = [
      ...replicas('cart', ['a', 'b'], { memory: '9Gi' }),
      ...replicas('ledger', ['c'], { cpu: '3', memory: '9Gi', labels: { team: 'finance' } }),
    ];
    for (const pod of pods) {
      await cluster.api('POST', '/api/v1/namespaces/shop/pods', pod);
      const path = `/api/v1/namespaces/shop/pods/${pod.metadata.name}/status`;
      await cluster.api('PATCH', path, { status: pod.status });
    }
    report = await reportJson(['--kubeconfig', await listerOf(cluster, 'reader', ['*'])]);
  });

  test('has the known bill, blocker and exposure', () => {
    expect(report).toMatchObject({
      pricePerHour: 2.304,
      idlePerHour: 2.048,
      teams: [
        { name: 'finance', pricePerHour: 0.128 },
        { name: 'retail', pricePerHour: 0.128 },
      ],
      unpriced: [{ node: 'd', reason: expect.stringContaining('z9.huge') }],
      blockers: [{ object: 'PodDisruptionBudget shop/ledger', team: 'finance', nodes: ['c'] }],
      assumedNodePools: expect.stringContaining('kind: NodePool'),
      unreadable: [],
    });
    expect(report.exposure).toContainEqual(
      expect.objectContaining({ scenario: 'zone/us-east-1a', down: ['shop/cart'] }),
    );
    expect(report.guardrails.findings).toContainEqual(
      expect.objectContaining({ team: 'retail', name: 'cart' }),
    );
    // The blocked node stays, and has room for all.
    expect(savingOf(report, 'repack').pricePerHour).toBe(0.768);
    expect(savingOf(report, 'unblock').pricePerHour).toBeLessThan(0.768);
  });

  test('it only lists, and is refused nothing', () => {
    const requests = cluster.plane.daemons
      .flatMap((daemon) => daemon.logs().split('\n'))
      .filter((line) => line.startsWith('{"kind":"Event"'))
      .map((line): Json => JSON.parse(line));
    // Discovery names no object, and is open to everyone.
    expect(unique(requests.filter(({ objectRef }) => objectRef).map(({ verb }) => verb))).toEqual(['list']);
    expect(requests.filter(({ responseStatus }) => responseStatus.code === 403)).toEqual([]);
  });

  test.each(['json', 'yaml'])('a dump as %s gives the same figures', async (format) => {
    const kinds = 'nodes,namespaces,pods,deployments,statefulsets,daemonsets,jobs,cronjobs,pdb,hpa';
    const dump = await cluster.kubectl(['get', kinds, '-A', '-o', format]);
    const figures = (of: Json): Json => ({ ...of, generatedAt: undefined, notes: undefined });
    expect(figures(await reportJson(['-'], dump))).toEqual(figures(report));
  });

  test('names the kinds that it may not list, in every format', async () => {
    const args = ['--kubeconfig', await listerOf(cluster, 'partial', ['nodes', 'pods'])];
    const partial = await reportJson(args);
    expect(partial.pricePerHour).toBe(2.304);
    expect(partial.unreadable).toEqual(expect.arrayContaining(['Namespace', 'PodDisruptionBudget']));
    expect(partial.unreadable).not.toContain('NodePool');
    for (const format of ['markdown', 'html'])
      expect((await banister(['report', ...args, '-o', format])).stdout).toContain('PodDisruptionBudget');
    expect((await banister(['report', ...args])).stdout).toMatch(/may not list/i);
  });

  test('says which permission it cannot do without', async () => {
    const result = await banister(['report', '--kubeconfig', await listerOf(cluster, 'blind', ['nodes'])]);
    expect(result).toMatchObject({ code: 2, stdout: '' });
    expect(result.stderr).toContain('a report needs permission to list pods in the whole cluster');
  });
});

describe("a cluster that Banister's controller runs", () => {
  const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });

  test('consolidation reaches the bill that the report promised', async () => {
    const fleet = new Fleet(cluster, 'web');
    const requirements = [
      requirement('karpenter.sh/capacity-type', 'In', 'on-demand'),
      requirement('node.kubernetes.io/instance-type', 'In', 'm5.large', 'm5.xlarge', 'm5.4xlarge'),
    ];
    const requests = { cpu: '3', memory: '1Gi' };
    await cluster.apply([
      nodeClass(),
      fleet.pool({ requirements }),
      policy('own', [{ name: 'covered', requirePDB: {} }], { mode: 'Audit' }),
      fleet.deployment({ replicas: 10, requests }),
    ]);
    await cluster.startController({ flags: [QUICK] });
    await fleet.running(10);
    await cluster.apply([fleet.deployment({ replicas: 2, requests })]);
    await fleet.running(2);

    const report = await reportJson(['--kubeconfig', await listerOf(cluster, 'reader', ['*'])]);
    expect(report.pricePerHour).toBeCloseTo(billOf(await fleet.claims()));
    expect(report).toMatchObject({
      pools: [{ name: 'web' }],
      blockers: [{ object: 'NodePool web', cause: 'it has consolidateAfter: Never' }],
      guardrails: { policies: ['own'], findings: [{ rule: 'covered', name: 'web' }] },
      unreadable: [],
    });
    expect(report.assumedNodePools).toBeUndefined();
    const promised = savingOf(report, 'unblock').pricePerHour;
    expect(promised).toBeCloseTo(2 * 0.192);

    const disruption = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] };
    await cluster.apply([fleet.pool({ requirements, spec: { disruption } })]);
    await eventually(async () => expect(billOf(await fleet.claims())).toBeCloseTo(promised));
  });
});
