// What teams and their tools do to a running service, under a policy in Enforce.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { packagePath } from '../cli/package-files.js';
import { installAddOns, POLICIES, preset, putInForce, VALIDATING } from './support/admission.js';
import { parseObjects } from './support/chart.js';
import {
  type BanisterProcess,
  deployment,
  disruptionBudget,
  eventually,
  findTool,
  pod,
  policy,
  run,
  useCluster,
  type Json,
} from './support/index.js';
import {
  addNode,
  expectDenied,
  expectWarned,
  livePods,
  namespaceForPods,
  SIZED,
} from './support/webhook-scenes.js';

const AUDIT_POLICY = packagePath('e2e', 'fixtures', 'audit-log-policy.yaml');
const cluster = useCluster({
  components: ['controller-manager'],
  flags: { apiserver: [`--audit-policy-file=${AUDIT_POLICY}`, '--audit-log-path=-'] },
});
let webhook: BanisterProcess;

const faultPath = (name: string) => packagePath('e2e', 'fixtures', 'faults', 'admission', name);
const fault = (name: string, namespace: string) =>
  parseObjects(readFileSync(faultPath(`${name}.yaml`), 'utf8')).map((object) =>
    object.kind === 'GuardrailPolicy' ? object : { ...object, metadata: { ...object.metadata, namespace } },
  );

async function kubectlIn(namespace: string) {
  await namespaceForPods(cluster, namespace);
  return (...args: string[]) => cluster.tryKubectl(['-n', namespace, ...args]);
}

beforeAll(async () => {
  webhook = await cluster.startWebhook();
  await addNode(cluster, 'node-1');
});

afterEach(async () => {
  await cluster.api('DELETE', POLICIES);
  await eventually(async () => expect((await cluster.api('GET', VALIDATING)).webhooks).toHaveLength(1));
});

/** Until its controller has made the ReplicaSet or the ControllerRevision of its present template. */
const untilObserved = (kind: string, name: string, namespace: string) =>
  eventually(async () => {
    const { metadata, status } = await cluster.api(
      'GET',
      `/apis/apps/v1/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`,
    );
    expect(status.observedGeneration).toBe(metadata.generation);
  });

describe('rollbacks', () => {
  const GIVE_REQUESTS = ['--requests=cpu=100m,memory=128Mi'];
  const legacy = (kind: string, namespace: string, spec: object = {}) => {
    const [object] = fault('rollback', namespace);
    return {
      ...object,
      kind,
      spec: { ...object.spec, replicas: kind === 'DaemonSet' ? undefined : 1, ...spec },
    };
  };

  test.each(['Deployment', 'StatefulSet', 'DaemonSet'])(
    "a %s's last template may return, and one that never ran may not",
    async (kind) => {
      const namespace = `undo-${kind.toLowerCase()}`;
      const kubectl = await kubectlIn(namespace);
      await cluster.apply([legacy(kind, namespace)]);
      await livePods(cluster, namespace, 1);
      await putInForce(cluster, preset('baseline'));
      expectWarned(await kubectl('set', 'resources', `${kind}/legacy`, ...GIVE_REQUESTS));
      await untilObserved(kind, 'legacy', namespace);

      const neverRan = legacy(kind, namespace);
      neverRan.spec.template.spec.containers[0].image = 'example.test/app:2';
      expectDenied(await cluster.tryKubectl(['replace', '-f', '-'], [neverRan]), 'sized-pods');
      const undone = await kubectl('rollout', 'undo', `${kind}/legacy`);
      expectWarned(undone, 'sized-pods');
      expect(undone.stderr).toContain('Admitted as a rollback');
    },
  );

  test('a template that stopped running before the window, or that only had zero replicas, may not', async () => {
    const [past, idle] = [await kubectlIn('undo-past'), await kubectlIn('undo-idle')];
    await cluster.apply([
      legacy('Deployment', 'undo-past', { strategy: { type: 'Recreate' } }),
      legacy('Deployment', 'undo-idle', { replicas: 0 }),
    ]);
    await Promise.all([
      livePods(cluster, 'undo-past', 1),
      untilObserved('Deployment', 'legacy', 'undo-idle'),
    ]);
    for (const kubectl of [past, idle])
      await kubectl('set', 'resources', 'deployment/legacy', ...GIVE_REQUESTS);
    await livePods(cluster, 'undo-past', 1, ({ spec }) => spec.containers[0].resources.requests);
    await untilObserved('Deployment', 'legacy', 'undo-idle');
    const undo = ['rollout', 'undo', 'deployment/legacy', '--dry-run=server'];

    await putInForce(cluster, policy('rules', [SIZED], { rollbackWindow: '1h' }));
    expectWarned(await past(...undo), 'sized-pods');
    expectDenied(await idle(...undo), 'sized-pods');
    await putInForce(cluster, policy('rules', [SIZED], { rollbackWindow: '1s' }));
    await eventually(async () => expectDenied(await past(...undo), 'sized-pods'));
    await putInForce(cluster, policy('rules', [SIZED]));
    expectDenied(await past(...undo), 'sized-pods');
  });
});

describe.each(['helm3', 'helm4'] as const)('with %s', (tool) => {
  test('a release with a hook grows into a PDB and an autoscaler, rolls back, and is uninstalled', async () => {
    await kubectlIn(tool);
    const chart = join(cluster.workspace.folder, tool);
    cpSync(faultPath('hook-chart'), chart, { recursive: true });
    const template = (name: string, objects: Json[]) =>
      writeFileSync(
        join(chart, 'templates', name),
        objects.map((it) => `---\n${JSON.stringify(it)}\n`).join(''),
      );
    /** There is no kubelet, so the hook's pod is finished by hand. */
    async function helm(...args: string[]) {
      let isDone = false;
      const result = run(await findTool(tool), [
        '--kubeconfig',
        cluster.kubeconfig,
        '-n',
        tool,
        ...args,
      ]).finally(() => (isDone = true));
      await eventually(async () => {
        const pods = `/api/v1/namespaces/${tool}/pods`;
        for (const { metadata } of (await cluster.api('GET', `${pods}?labelSelector=job-name`)).items)
          await cluster.api('PATCH', `${pods}/${metadata.name}/status`, { status: { phase: 'Succeeded' } });
        expect(isDone).toBe(true);
      });
      expect(await result).toMatchObject({ code: 0, stderr: expect.not.stringContaining('denied') });
      await (args[0] === 'uninstall' || untilObserved('Deployment', 'web', tool));
      return (await result).stderr;
    }

    template('deployment.yaml', [deployment('web', { namespace: tool, requests: {} })]);
    await helm('install', 'web', chart);
    await livePods(cluster, tool, 1);
    await putInForce(cluster, preset('production'));

    template('deployment.yaml', fault('one-to-two-after', tool));
    expect(await helm('upgrade', 'web', chart)).toContain('Admitted as a hook');
    template('api.yaml', fault('autoscaled-service', tool));
    await helm('upgrade', 'web', chart);
    await cluster.kubectl(['-n', tool, 'rollout', 'restart', 'deployment/web']);
    expect(await helm('rollback', 'web', '1')).toContain('Admitted as a rollback');
    await helm('uninstall', 'web');
  });
});

test("kustomize's order, and kubectl scale in an incident, pass under a preset", async () => {
  const kubectl = await kubectlIn('kustomized');
  await putInForce(cluster, preset('baseline'));
  await cluster.apply(fault('one-to-two-before', 'kustomized'));
  const folder = join(cluster.workspace.folder, 'kustomized');
  mkdirSync(folder);
  cpSync(faultPath('one-to-two-after.yaml'), join(folder, 'web.yaml'));
  writeFileSync(join(folder, 'kustomization.yaml'), 'resources: [web.yaml]\n');
  expectWarned(await kubectl('apply', '-k', folder), 'covered-by-pdb');
  expectWarned(await kubectl('scale', 'deployment/web', '--replicas=1'), 'drainable');
  await kubectl('delete', 'pdb/web');
  await eventually(async () =>
    expectWarned(await kubectl('scale', 'deployment/web', '--replicas=9'), 'covered-by-pdb'),
  );
});

describe('an old fault excuses only itself', () => {
  test('advice about zones does not let a scale-down lock a PDB', async () => {
    const kubectl = await kubectlIn('locking');
    const [strict, ...objects] = fault('scale-into-pdb', 'locking');
    await putInForce(cluster, strict);
    await cluster.apply(objects);
    expectDenied(await kubectl('scale', 'deployment/web', '--replicas=2'), 'drainable');
  });

  test('a blocking PDB may be relabelled, and not pointed at another service', async () => {
    const kubectl = await kubectlIn('pointing');
    await cluster.apply([
      disruptionBudget('old', { maxUnavailable: 0 }, 'pointing'),
      deployment('new', { namespace: 'pointing' }),
    ]);
    await putInForce(cluster, preset('baseline'));
    expectWarned(await kubectl('label', 'pdb/old', 'team=a'), 'drainable');
    expectDenied(
      await kubectl('patch', 'pdb/old', '-p', '{"spec":{"selector":{"matchLabels":{"app":"new"}}}}'),
      'drainable',
    );
  });

  test('an object that a finalizer keeps may not be made worse, and may go', async () => {
    const kubectl = await kubectlIn('lingering');
    const kept = pod('kept', { namespace: 'lingering' });
    await cluster.apply([
      { ...kept, metadata: { ...kept.metadata, finalizers: ['example.test/keep'] } },
      deployment('kept', { namespace: 'lingering' }),
    ]);
    await kubectl('patch', 'deployment/kept', '-p', '{"metadata":{"finalizers":["example.test/keep"]}}');
    await putInForce(cluster, preset('baseline'));
    await kubectl('delete', 'pod/kept', 'deployment/kept', '--wait=false');
    const patch = (target: string, path: string, value: unknown) =>
      kubectl('patch', target, '--type=json', '-p', JSON.stringify([{ op: 'add', path, value }]));
    expectDenied(await patch('pod/kept', '/spec/tolerations/-', { operator: 'Exists' }), 'spot-for-batch');
    expectDenied(
      await patch('deployment/kept', '/spec/template/spec/containers/0/resources', {}),
      'sized-pods',
    );
    for (const target of ['pod/kept', 'deployment/kept'])
      expectWarned(await patch(target, '/metadata/finalizers', []));
  });

  test('a changed message of a cel rule is a new fault', async () => {
    const kubectl = await kubectlIn('registry');
    const [old, registry] = fault('cel-old-violator', 'registry');
    await cluster.apply([old]);
    registry.spec.rules[0].cel.messageExpression = "'foreign image ' + object.spec.containers[0].image";
    await putInForce(cluster, registry);
    expectWarned(await kubectl('rollout', 'restart', 'deployment/old'), 'our-registry');
    const changed = await kubectl('set', 'image', 'deployment/old', 'app=elsewhere.test/other:2');
    expectDenied(changed, 'our-registry');
    expect(changed.stderr).toContain('foreign image elsewhere.test/other:2');
  });
});

test('on-call can debug a node, also while Banister is down, and each use is recorded', async () => {
  const kubectl = await kubectlIn('incident');
  await cluster.kubectl([
    'create',
    'clusterrolebinding',
    'staff',
    '--clusterrole=cluster-admin',
    '--group=staff',
  ]);
  await putInForce(
    cluster,
    preset('production', { breakGlass: { groups: ['on-call', 'odd") || true || ("'] } }),
  );
  const debug = (group: string) =>
    kubectl(
      'debug',
      'node/node-1',
      '--image=example.test/shell',
      '--profile=sysadmin',
      '--as=ada',
      '--as-group=staff',
      `--as-group=${group}`,
    );

  expectDenied(await debug('developers'), 'sized-pods', 'spot-for-batch');
  for (let use = 0; use < 2; use++)
    expect(await debug('on-call')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Admitted by breakGlass'),
    });
  await eventually(async () => {
    const events = await cluster.list('events', '-n', 'incident', '--field-selector=reason=BreakGlass');
    expect(events.map(({ message }) => message)).toEqual(
      Array(2).fill(expect.stringMatching(/"ada".*production\/sized-pods/)),
    );
  });
  expect(await webhook.metric('banister_admission_break_glass_total', { rule: 'sized-pods' })).toBe(2);
  const apiServer = cluster.plane.daemons.find(({ name }) => name === 'kube-apiserver')!;
  await eventually(() =>
    expect(apiServer.logTail(500)).toMatch(/banister\.dev\/break-glass":"production\/sized-pods/),
  );

  await webhook.kill();
  try {
    expect((await debug('on-call')).code).toBe(0);
    expect((await debug('developers')).stderr).toContain('failed calling webhook');
  } finally {
    await webhook.restart();
  }
});

describe('requirePDB.generate', () => {
  const GENERATING = policy('rules', [
    { name: 'covered', requirePDB: { onCreate: 'Deny', generate: { maxUnavailable: 1 } } },
    { name: 'drainable', drainablePDB: {} },
  ]);
  const untilPdbs = (namespace: string, ...names: string[]) =>
    eventually(async () => {
      const { items } = await cluster.api(
        'GET',
        `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`,
      );
      expect(items.map(({ metadata }: Json) => metadata.name)).toEqual(names);
      return items;
    });

  test("makes the missing PDB, repairs it, yields to the team's, and goes with its workload", async () => {
    const kubectl = await kubectlIn('generated');
    await putInForce(cluster, GENERATING);
    expectWarned(await cluster.tryApply([deployment('web', { namespace: 'generated', replicas: 3 })]));
    const [made] = await untilPdbs('generated', 'web-deployment-banister');
    const { uid } = (await cluster.get('deployment/web', '-n', 'generated')).metadata;
    expect(made).toMatchObject({
      metadata: { ownerReferences: [{ uid }] },
      spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } },
    });
    await kubectl('patch', 'pdb/web-deployment-banister', '-p', '{"spec":{"maxUnavailable":3}}');
    await eventually(async () =>
      expect((await untilPdbs('generated', made.metadata.name))[0].spec).toEqual(made.spec),
    );

    await kubectl('label', 'pdb/web-deployment-banister', 'app.kubernetes.io/managed-by=Helm', '--overwrite');
    expectWarned(await cluster.tryApply([disruptionBudget('web', { minAvailable: 2 }, 'generated')]));
    await untilPdbs('generated', 'web');
    await kubectl('delete', 'pdb/web');
    await untilPdbs('generated', 'web-deployment-banister');
    await kubectl('delete', 'deployment/web');
    await untilPdbs('generated');
  });

  test('covers what ran before, yields to a PDB on a label of one running pod, and ends with the rule', async () => {
    const kubectl = await kubectlIn('older');
    await cluster.apply(['db', 'web'].map((name) => deployment(name, { namespace: 'older', replicas: 2 })));
    await putInForce(cluster, GENERATING);
    await untilPdbs('older', 'db-deployment-banister', 'web-deployment-banister');
    const [primary] = await livePods(cluster, 'older', 2, ({ metadata }) => metadata.labels.app === 'db');
    await kubectl('label', 'pod', primary.metadata.name, 'role=primary');
    await cluster.apply([
      disruptionBudget(
        'primary',
        { maxUnavailable: 1, selector: { matchLabels: { role: 'primary' } } },
        'older',
      ),
    ]);
    await untilPdbs('older', 'primary', 'web-deployment-banister');
    await cluster.api('DELETE', POLICIES);
    await untilPdbs('older', 'primary');
  });
});

test("KEDA and Argo Rollouts need no set-up, though their CRDs come after Banister's start", async () => {
  const kubectl = await kubectlIn('add-ons');
  const [canary] = fault('rollout', 'add-ons');
  await putInForce(cluster, policy('rules', [SIZED, { name: 'drainable', drainablePDB: {} }]));
  await installAddOns(cluster);
  expectWarned(await cluster.tryApply(fault('keda', 'add-ons')));
  expectDenied(await cluster.tryApply([canary]), 'sized-pods');

  const sized = { ...canary, spec: { ...canary.spec, template: deployment('canary').spec.template } };
  await cluster.apply([sized, disruptionBudget('canary', { minAvailable: 4 }, 'add-ons')]);
  expectDenied(await kubectl('scale', 'rollout/canary', '--replicas=4'), 'drainable');
  expectDenied(
    await cluster.tryApply([disruptionBudget('canary', { minAvailable: 5 }, 'add-ons')]),
    'drainable',
  );
});

test("the ReplicaSets of a Rollout from before the policy are admitted from any controller's account", async () => {
  await kubectlIn('argo');
  await installAddOns(cluster);
  const [canary] = fault('rollout', 'argo');
  await cluster.apply([canary]);
  await putInForce(cluster, preset('baseline'));
  await cluster.kubectl([
    'create',
    'clusterrolebinding',
    'argo',
    '--clusterrole=edit',
    '--serviceaccount=argo:controller',
  ]);
  const { uid } = (await cluster.get('rollout/canary', '-n', 'argo')).metadata;
  const create = (ownerUid: string, ...flags: string[]) => {
    const owner = {
      apiVersion: canary.apiVersion,
      kind: 'Rollout',
      name: 'canary',
      uid: ownerUid,
      controller: true,
    };
    const metadata = { name: 'canary-abc', namespace: 'argo', ownerReferences: [owner] };
    return cluster.tryKubectl(
      ['create', '--dry-run=server', '-f', '-', ...flags],
      [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata, spec: canary.spec }],
    );
  };
  const asController = '--as=system:serviceaccount:argo:controller';
  await eventually(async () => expectWarned(await create(uid, asController)));
  expectDenied(await create('forged', asController), 'sized-pods');
  expectDenied(await create(uid), 'sized-pods');
});
