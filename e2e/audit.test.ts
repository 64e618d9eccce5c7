import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parseText } from '../cli/input/index.js';
import { useScratchFolders } from '../cli/input/testing/scratch.js';
import { banister, yamlOf } from '../cli/testing/banister.js';
import { faultFile } from '../cli/testing/faults.js';
import { putInForce } from './support/admission.js';
import {
  deployment,
  disruptionBudget,
  eventually,
  type Json,
  namespace,
  nodeClass,
  nodePool,
  pod,
  policy,
  useCluster,
} from './support/index.js';
import { listerOf } from './support/listers.js';

// No webhook runs, and at first no CRD of Banister's is installed.
const cluster = useCluster({ crds: 'none' });
const RULES = [
  { name: 'sized', podRequests: { requests: ['cpu'] } },
  { name: 'covered', requirePDB: { onCreate: 'Deny' } },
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

async function addReader(name: string, resources: string[], onlyIn?: string): Promise<void> {
  kubeconfigs[name] = await listerOf(cluster, name, resources, onlyIn);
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

test('a cluster with neither KEDA nor Argo Rollouts hides nothing from a user who may list little', async () => {
  const { unreadable } = await auditJson('partial', '-p', 'policy.yaml');
  expect(unreadable).toContain('HorizontalPodAutoscaler');
  expect(unreadable.filter((kind: string) => ['Rollout', 'ScaledObject'].includes(kind))).toEqual([]);
});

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

describe('under the production preset', () => {
  const live = useCluster();
  const objectsIn = (name: string): Json[] =>
    parseText(readFileSync(faultFile(name), 'utf8'), name).objects.map(({ object }) => object);
  const addOn = (group: string, kind: string): Json => {
    const plural = `${kind.toLowerCase()}s`;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1alpha1', served: true, storage: true, schema }];
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
    };
  };
  const hook = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'migrate', namespace: 'default', annotations: { 'helm.sh/hook': 'pre-upgrade' } },
    spec: { template: { spec: { ...pod('migrate', { requests: {} }).spec, restartPolicy: 'Never' } } },
  };
  const advised = ownedPod('advised', 'default', 'cache.example.com/v1', 'Cache');
  advised.spec = pod('advised', { requests: { cpu: '100', memory: '1Gi' } }).spec;
  const { requirements } = objectsIn('advice-only')[0].spec.template.spec;
  const OBJECTS: Json[] = [
    ...['advice-only', 'keda', 'rollout'].flatMap(objectsIn),
    nodeClass(),
    nodePool('unbounded', { requirements }),
    nodePool('too-large', { requirements, spec: { limits: { cpu: 5000 } } }),
    deployment('uncovered', { replicas: 3 }),
    deployment('unsized', { requests: {} }),
    deployment('locked', { replicas: 2 }),
    disruptionBudget('locked', { maxUnavailable: 0 }),
    deployment('tight', { replicas: 2 }),
    disruptionBudget('tight', { minAvailable: 2 }),
    ownedPod('orders', 'default', 'db.example.com/v1', 'Database'),
    advised,
    hook,
  ];
  const titleOf = ({ kind, name }: Json): string => `${kind} ${name}`;
  const auditLive = (...args: string[]) => banister(['audit', '--kubeconfig', live.kubeconfig, ...args]);
  let inAudit: Json;

  /** The API server asks the webhook before it finds that the name is taken. */
  async function isRefusedAnew(object: Json): Promise<boolean> {
    const { stderr } = await live.tryKubectl(['create', '--dry-run=server', '-f', '-'], [object]);
    expect(stderr).toMatch(/denied the request|already exists/);
    return stderr.includes('denied the request');
  }

  beforeAll(async () => {
    await live.apply([addOn('argoproj.io', 'Rollout'), addOn('keda.sh', 'ScaledObject')]);
    await live.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    inAudit = parseText((await banister(['init', '--preset', 'production', '-'])).stdout, 'init').objects[0]!
      .object;
    const { nodePoolLimits } = inAudit.spec.rules.find((rule: Json) => rule.nodePoolLimits);
    Object.assign(nodePoolLimits, { max: { cpu: '4000' }, defaults: { cpu: '100' } });
    await live.apply([...OBJECTS, inAudit]);
  });

  test('its refusals are those of the webhook, once the policy is enforced', async () => {
    const report = JSON.parse((await auditLive('-o', 'json')).stdout);
    const titlesOf = (findings: Json[]): string[] => [...new Set(findings.map(titleOf))].sort();
    const predicted = titlesOf(report.findings.filter(({ wouldBeRefused }: Json) => wouldBeRefused));
    expect(predicted).toEqual(
      expect.arrayContaining(['Deployment unsized', 'NodePool too-large', 'Pod orders-x1', 'Rollout canary']),
    );
    expect(titlesOf(report.findings).filter((title) => !predicted.includes(title))).toEqual(
      expect.arrayContaining([
        'Deployment uncovered',
        'Job migrate',
        'NodePool unbounded',
        'NodePool warn-only',
        'Pod advised-x1',
      ]),
    );
    expect(report.operators.map(({ ownerKind }: Json) => ownerKind)).toEqual(['Database']);
    expect((await auditLive()).stdout).toContain(`Enforce would refuse ${predicted.length}`);
    const drafts = parseText((await auditLive('-o', 'exceptions')).stdout, 'drafts').objects.map(
      ({ object }): Json => object,
    );
    const excepted = drafts.flatMap(({ spec: { match } }) =>
      match.names.map((name: string) => ({ kind: match.kinds[0], name: name.replace('*', 'x1') })),
    );
    expect(titlesOf(excepted)).toEqual(predicted);

    await live.startWebhook({ kubeconfig: live.kubeconfig });
    await putInForce(live, { ...inAudit, spec: { ...inAudit.spec, mode: 'Enforce' } });
    // The API server takes a moment to see a changed registration.
    await eventually(
      async () => {
        const refused: Json[] = [];
        for (const object of OBJECTS)
          if (await isRefusedAnew(object)) refused.push({ kind: object.kind, name: object.metadata.name });
        expect(titlesOf(refused)).toEqual(predicted);
      },
      { timeoutMs: 60_000 },
    );

    await live.apply(drafts);
    expect(await auditLive()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Enforce would refuse none'),
    });
  });

  test('plan reads Rollouts and ScaledObjects from the cluster', async () => {
    const { stdout } = await banister(['plan', '--kubeconfig', live.kubeconfig, '-o', 'json', '-'], {
      stdin: yamlOf(deployment('worker')),
    });
    const { nodeClaims } = JSON.parse(stdout);
    expect(nodeClaims.flatMap(({ pods }: Json) => pods)).toContain('default/worker-2');
  });
});
