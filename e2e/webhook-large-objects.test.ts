import { writeFile } from 'node:fs/promises';
import { beforeAll, expect, test } from '@jest/globals';
import { putInForce } from './support/admission.js';
import { pod, policy, useCluster, type Json } from './support/index.js';
import { largeDeployment, podShape } from './support/large-objects.js';
import { expectDenied, expectWarned, SIZED, SPOT, SPOT_GATE } from './support/webhook-scenes.js';

const cluster = useCluster();
const TERMS =
  '/spec/template/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms';

const kubectl = (...args: string[]) => cluster.tryKubectl(args);
/** Not `apply`, which copies the object into an annotation of at most 256 KiB. */
const create = (object: Json) => cluster.tryKubectl(['create', '-f', '-'], [object]);
const patch = (subject: string, ...operations: object[]) =>
  kubectl('patch', subject, '--type=json', '-p', JSON.stringify(operations));
const tolerateSpot = (name: string) =>
  patch(`pod/${name}`, { op: 'add', path: '/spec/tolerations/-', value: SPOT });

beforeAll(async () => {
  await cluster.kubectl(['create', 'serviceaccount', 'default']);
  const stored = largeDeployment(podShape('affinity expressions'));
  stored.metadata = { ...stored.metadata, name: 'stored', finalizers: ['example.com/hold'] };
  await cluster.kubectl(['create', '-f', '-'], [stored]);
  await cluster.startWebhook();
  await putInForce(cluster, policy('rules', [SIZED, SPOT_GATE]));
});

test.each([700_000, 1_500_000])(
  '%i bytes of "<" in a pod do not let a gated toleration be added',
  async (size) => {
    const name = `escaped-${size}`;
    const object = pod(name, { podSpec: podShape('"<" in the environment').podSpec(size) });
    // kubectl would write each as six bytes, which is more than a request may have.
    const file = cluster.workspace.path(`${name}.json`);
    await writeFile(file, JSON.stringify(object));
    expectWarned(await kubectl('create', '--raw', '/api/v1/namespaces/default/pods', '-f', file));
    expectDenied(await tolerateSpot(name), 'spot-for-batch');
    expectWarned(await kubectl('label', 'pod', name, 'tier=web'));
  },
);

test('deeply nested managedFields do not let a gated toleration be added', async () => {
  await cluster.kubectl(['create', '-f', '-'], [pod('deep')]);
  const depth = 3000;
  const fieldsV1 = `${'{"f:a":'.repeat(depth)}{}${'}'.repeat(depth)}`;
  const entry = `{"manager":"deep","operation":"Update","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":${fieldsV1}}`;
  const nest = `[{"op":"add","path":"/metadata/managedFields/-","value":${entry}}]`;
  expectWarned(await kubectl('patch', 'pod/deep', '--type=json', '-p', nest));
  expect(await cluster.kubectl(['get', '--raw', '/api/v1/namespaces/default/pods/deep'])).toContain(fieldsV1);
  expectDenied(await tolerateSpot('deep'), 'spot-for-batch');
});

test('a Deployment past a limit is refused, with the field, the count and the limit', async () => {
  const outcome = await create(largeDeployment(podShape('selector keys by terms')));
  expectDenied(outcome, 'sized-pods', 'spot-for-batch');
  expect(outcome.stderr).toContain(
    "spec.template.spec.nodeSelector: has 3000 keys, above Banister's limit of 100.",
  );
});

test('one that was stored before can be scaled, relabelled, shrunk and deleted, but gets no new fault', async () => {
  const subject = 'deployment/stored';
  const expressions = `${TERMS}/0/matchExpressions`;
  for (const change of [
    () => kubectl('scale', subject, '--replicas=3'),
    () => patch(subject, { op: 'replace', path: '/spec/replicas', value: 2 }),
    () => kubectl('label', subject, 'tier=web'),
    () => patch(subject, { op: 'remove', path: `${expressions}/0` }),
  ]) {
    expect(await change()).toMatchObject({ code: 0 });
  }
  const grown = await patch(subject, {
    op: 'add',
    path: `${expressions}/-`,
    value: { key: 'a', operator: 'Exists' },
  });
  expectDenied(grown, 'sized-pods', 'spot-for-batch');
  expectDenied(
    await patch(subject, { op: 'add', path: '/spec/template/spec/tolerations', value: [SPOT] }),
    'spot-for-batch',
  );
  await cluster.kubectl(['delete', subject, '--wait=false']);
  expect(await patch(subject, { op: 'remove', path: '/metadata/finalizers' })).toMatchObject({ code: 0 });
  expect((await kubectl('get', subject)).stderr).toContain('NotFound');
});

test('a denial of 1,000 faults is cut, and counts the rest', async () => {
  const outcome = await create(largeDeployment(podShape('containers with no requests'), 500));
  expectDenied(outcome, 'sized-pods');
  expect(outcome.stderr.length).toBeLessThan(9000);
  expect(outcome.stderr).toMatch(/and 9\d\d more: 9\d\d of \[sized-pods\]/);
});
