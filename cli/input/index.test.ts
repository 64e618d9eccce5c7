import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { deployment, disruptionBudget, nodeClass, nodePool, pod } from '../../e2e/support/builders.js';
import { describeProblem, type Input, parseText, readInput } from './index.js';
import { MAX_FILE_BYTES } from './limits.js';
import { useScratchFolders } from './testing/scratch.js';

const folderOf = useScratchFolders();
const json = (value: unknown) => JSON.stringify(value);
const names = ({ objects }: Input) => objects.map(({ object }) => object.metadata.name);
const problemsOf = (value: unknown) => parseText(json(value), 'f').problems.map(({ message }) => message);

describe('objects', () => {
  test('lists are opened, and their items keep their lines', () => {
    const { metadata, spec } = pod('untyped');
    const items = [pod('a'), { apiVersion: 'v1', kind: 'PodList', items: [{ metadata, spec }] }];
    const input = parseText(
      `apiVersion: v1\nkind: List\nitems:\n${items.map((item) => `- ${json(item)}\n`).join('')}`,
      'f',
    );
    expect(
      input.objects.map(({ object, source }) => [object.kind, object.metadata.name, source.lineOf('spec')]),
    ).toEqual([
      ['Pod', 'a', 4],
      ['Pod', 'untyped', 5],
    ]);
  });

  test('only namespaced objects have a namespace', () => {
    const objects = [
      { ...pod('a'), metadata: { name: 'a' } },
      pod('b', { namespace: 'own' }),
      { ...nodePool(), metadata: { name: 'c', namespace: 'from-kustomize' } },
      { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', metadata: { name: 'd' } },
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'e' } },
    ];
    const namespaces = parseText(json(objects), 'f', 'shop').objects.map(
      ({ object }) => object.metadata.namespace,
    );
    expect(namespaces).toEqual(['shop', 'own', undefined, 'shop', undefined]);
  });

  test.each([
    [
      { ...nodePool(), apiVersion: 'karpenter.sh/v1beta1' },
      'karpenter.sh/v1beta1 NodePool is an old API version',
    ],
    [
      { apiVersion: 'karpenter.sh/v1alpha5', kind: 'Provisioner' },
      'v1alpha5 Provisioner is an old Karpenter API',
    ],
    [{ ...disruptionBudget('a'), apiVersion: 'policy/v1beta1' }, 'Convert it to policy/v1'],
    [{ ...deployment('a'), apiVersion: 'app/v1' }, 'Convert it to apps/v1'],
    [{ ...nodePool(), kind: 'Nodepool' }, 'kind must be written NodePool'],
    [{ ...nodePool(), apiVersion: 'banister.dev/v1', kind: 'Guardrail' }, 'has no kind "Guardrail"'],
    [{ ...deployment('a'), kind: 'Deploymnet' }, 'Did you mean "Deployment"?'],
    [{ ...pod('a'), apiVersion: undefined }, 'apiVersion is missing'],
    [{ ...pod('a'), kind: undefined }, 'kind is missing'],
    [{ ...pod('a'), metadata: {} }, 'metadata.name: missing'],
    [pod('a-${STAGE}'), 'unrendered template'],
    [{ ...deployment('a'), spec: { replicas: 2 } }, 'Deployment "a": spec.template: missing'],
    [
      deployment('a', { replicas: '3' as never }),
      'spec.replicas: must be a whole number, zero or more, not "3"',
    ],
    [
      pod('a', { requests: { memory: '1GB' } }),
      'containers[0].resources.requests.memory: must be a quantity',
    ],
    [pod('a', { requests: { cpu: '-1' } }), 'requests.cpu: must be a quantity'],
    [pod('a', { podSpec: { tolerations: { key: 'a' } } }), 'spec.tolerations: must be a list, not a mapping'],
    [pod('a', { podSpec: { tolerations: [null] } }), 'spec.tolerations[0]: must be a mapping, not empty'],
    [
      pod('a', { annotations: { 'a/b': true as never } }),
      '["a/b"]: must be a string, not the boolean true. Put it in quotes',
    ],
    [
      disruptionBudget('a', { minAvailable: '1' }),
      'spec.minAvailable: must be a whole number or a percentage',
    ],
    [
      nodePool('a', { requirements: [{ key: 'k', operator: 'Gt', values: [5] }] }),
      'values[0]: must be a string',
    ],
    [nodePool('a', { nodeSpec: { expireAfter: '30d' } }), 'expireAfter: must be a duration'],
    [nodeClass('a', { associatePublicIPAddress: 'no' }), 'must be true or false'],
  ])('problem %#', (object, message) => {
    expect(problemsOf(object)).toEqual([expect.stringContaining(message)]);
    expect(parseText(json(object), 'f').objects).toEqual([]);
  });

  test("another project's kind of the same name is left alone", () => {
    expect(
      problemsOf({ apiVersion: 'batch.volcano.sh/v1alpha1', kind: 'Job', metadata: { name: 'a' } }),
    ).toEqual([]);
  });
});

describe('files', () => {
  test('a folder gives its manifests once each, in order, whatever else it holds', async () => {
    const folder = folderOf({
      'b.YML': json(pod('b')),
      'a/deep/a.json': json(pod('a')),
      'Chart.yaml': 'apiVersion: v2\nname: chart\n',
      'values.yaml': 'kind: Deployment\nreplicas: 2\n',
      'kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n',
      'stack.yaml': 'Resources:\n  kind: !Ref Other\n',
      'tsconfig.json': '{ // comment\n "a": [ }',
      'notes.txt': json(pod('text')),
      'node_modules/c.yaml': json(pod('dependency')),
    });
    symlinkSync(folder, join(folder, 'loop'));
    symlinkSync(join(folder, 'gone'), join(folder, 'stray'));
    const input = await readInput([folder, join(folder, 'b.YML')]);
    expect(input.problems).toEqual([]);
    expect(names(input)).toEqual(['a', 'b']);
  });

  test('what cannot be read is named, and the rest is kept', async () => {
    const folder = folderOf({
      'bad.yaml': 'kind: Pod\nspec:\n\ta: 1\n',
      'good.yaml': json(pod('good')),
      'huge.yaml': '',
    });
    truncateSync(join(folder, 'huge.yaml'), MAX_FILE_BYTES + 1);
    const input = await readInput([folder, join(folder, 'gone.yaml')]);
    expect(names(input)).toEqual(['good']);
    expect(input.problems.map((problem) => describeProblem(problem).slice(folder.length + 1))).toEqual([
      'bad.yaml:3: a tab in the indentation: YAML allows only spaces there',
      'huge.yaml: larger than 64 MiB, which is the limit for one file',
      'gone.yaml: no such file or folder',
    ]);
  });

  test('an input with no object is a problem', async () => {
    const { problems } = await readInput([folderOf({ 'a.yaml': 'a: 1\n' })]);
    expect(problems).toMatchObject([{ message: 'no Kubernetes object found' }]);
  });
});
