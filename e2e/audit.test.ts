import { beforeAll, expect, test } from '@jest/globals';
import { useScratchFolders } from '../cli/input/testing/scratch.js';
import { banister, yamlOf } from '../cli/testing/banister.js';
import {
  deployment,
  disruptionBudget,
  type Json,
  namespace,
  nodePool,
  pod,
  policy,
  useCluster,
} from './support/index.js';

// No webhook runs, and at first no CRD of Banister's is installed.
const cluster = useCluster({ crds: 'none' });
const RULES = [
  { name: 'sized', podRequests: { requests: ['cpu'] } },
  { name: 'covered', requirePDB: {} },
];
const cwd = useScratchFolders()({
  'policy.yaml': yamlOf(policy('own', RULES, { mode: 'Audit' })),
  'trusting.yaml': yamlOf(
    policy('own', RULES, { trustedOperators: [{ serviceAccount: 'db/operator', ownerKinds: ['Database'] }] }),
  ),
  'mending.yaml': yamlOf(
    policy('own', [{ name: 'sized', podRequests: { requests: ['cpu'], defaults: { cpu: '1' } } }]),
  ),
});
const kubeconfigs: Record<string, string> = {};

function ownedPod(name: string, inNamespace: string, apiVersion: string, kind: string): Json {
  const object = pod(`${name}-x1`, { namespace: inNamespace, requests: {} });
  const ownerReferences = [{ apiVersion, kind, name, uid: name, controller: true }];
  return { ...object, metadata: { ...object.metadata, generateName: `${name}-`, ownerReferences } };
}

/** A user who may do nothing but list these resources: everywhere, or in one namespace. */
async function addReader(name: string, resources: string[], onlyIn?: string): Promise<void> {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  await cluster.apply([
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'default' } },
    {
      apiVersion,
      kind: 'ClusterRole',
      metadata: { name },
      rules: [{ apiGroups: ['*'], resources, verbs: ['list'] }],
    },
    {
      apiVersion,
      kind: onlyIn ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name, namespace: onlyIn },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
    },
  ]);
  const token = await cluster.kubectl(['create', 'token', name, '-n', 'default']);
  kubeconfigs[name] = cluster.plane.writeKubeconfig(name, token.trim());
}

const audit = (user: string, ...args: string[]) =>
  banister(['audit', '--kubeconfig', kubeconfigs[user]!, ...args], { cwd });

async function auditJson(user: string, ...args: string[]): Promise<Json> {
  const { code, stdout, stderr } = await audit(user, '-o', 'json', ...args);
  expect(stderr).toBe('');
  const report = JSON.parse(stdout);
  const brief = (each: Json) => `${each.rule} ${each.namespace}/${each.name}`;
  const refused = report.findings.filter((each: Json) => each.wouldBeRefused).map(brief);
  return { code, ...report, refused: refused.sort(), undecided: report.unknown.map(brief).sort() };
}

beforeAll(async () => {
  await cluster.apply([
    namespace('shop'),
    namespace('db'),
    deployment('good', { namespace: 'shop', replicas: 3 }),
    disruptionBudget('good', undefined, 'shop'),
    deployment('uncovered', { namespace: 'shop', replicas: 3 }),
    deployment('unsized', { namespace: 'shop', requests: {} }),
    deployment('system', { namespace: 'kube-system', requests: {} }),
    ownedPod('unsized', 'shop', 'apps/v1', 'ReplicaSet'),
    ownedPod('orders', 'db', 'db.example.com/v1', 'Database'),
  ]);
  await addReader('reader', ['*']);
  await addReader('partial', ['deployments', 'limitranges']);
  await addReader('tenant', ['*'], 'shop');
});

const REFUSED = ['covered shop/uncovered', 'sized db/orders-x1', 'sized shop/unsized'];

test('says what Enforce would refuse, by workload, and names the operators', async () => {
  expect(await auditJson('reader', '--policy', 'policy.yaml')).toMatchObject({
    code: 1,
    refused: REFUSED,
    findings: [{ mode: 'Audit' }, { mode: 'Audit' }, { mode: 'Audit' }],
    operators: [
      { group: 'db.example.com', ownerKind: 'Database', objects: 1, namespaces: ['db'], rules: ['sized'] },
    ],
    unreadable: [],
  });
});

test('groups by rule and namespace', async () => {
  const { stdout } = await audit('reader', '--policy', 'policy.yaml');
  expect(stdout).toMatch(
    /\[sized\] .* in Audit mode: broken by 2 objects\n {2}db: 1 object\n {4}Pod orders-x1: .*\n {2}shop: 1 object\n/,
  );
  expect(stdout).toContain('Database (db.example.com): 1 object in db, by [sized]');
  expect(stdout).toContain('Enforce would refuse 3.');
});

test('neither a trusted operator nor a pod that mutation would mend is refused', async () => {
  expect(await auditJson('reader', '-p', 'trusting.yaml')).toMatchObject({
    refused: [REFUSED[0], REFUSED[2]],
    operators: [],
  });
  expect(await auditJson('reader', '-p', 'mending.yaml')).toMatchObject({ code: 0, findings: [] });
});

test('what the user may not list is unknown, and never a finding', async () => {
  expect(await auditJson('partial', '-p', 'policy.yaml')).toMatchObject({
    refused: ['sized shop/unsized'],
    undecided: ['covered shop/good', 'covered shop/uncovered'],
    unreadable: expect.arrayContaining(['Pod', 'PodDisruptionBudget']),
  });
});

test('a user of one namespace can audit that one', async () => {
  expect(await audit('tenant', '-p', 'policy.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Try --namespace'),
  });
  expect((await auditJson('tenant', '-p', 'policy.yaml', '-n', 'shop')).refused).toEqual([
    REFUSED[0],
    REFUSED[2],
  ]);
});

test('with no policy anywhere, it uses the preset and says so', async () => {
  expect(await auditJson('reader')).toMatchObject({
    policies: ['baseline'],
    notes: [expect.stringContaining('baseline preset')],
  });
});

test("it reads the cluster's policies, and its drafts lift today's findings and no others", async () => {
  await cluster.apply((await banister(['crds'])).stdout);
  await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  await cluster.apply([
    policy('own', [...RULES, { name: 'bounded', nodePoolLimits: { required: ['cpu'] } }]),
    nodePool('open'),
  ]);
  expect((await auditJson('reader')).refused).toEqual(['bounded /open', ...REFUSED]);

  const drafts = await audit('reader', '-o', 'exceptions');
  expect(drafts.code).toBe(0);
  await cluster.apply(drafts.stdout);
  expect(await auditJson('reader')).toMatchObject({ code: 0, findings: [] });

  const replacement = ownedPod('orders', 'db', 'db.example.com/v1', 'Database');
  replacement.metadata.name = 'orders-x2';
  await cluster.apply([replacement, deployment('newer', { namespace: 'shop', requests: {} })]);
  expect((await auditJson('reader')).refused).toEqual(['sized shop/newer']);
});
