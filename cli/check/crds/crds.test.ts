import { expect, test } from '@jest/globals';
import { deployment, nodeClass, nodePool, requirement } from '../../../e2e/support/builders.js';
import { ACCEPTED, nodeClaim, REFUSED } from '../../../e2e/support/karpenter-objects.js';
import { parseText } from '../../input/index.js';
import { pathOf } from '../../input/problem.js';
import { banister, yamlOf } from '../../testing/banister.js';
import { faultFile, resultFor } from '../../testing/faults.js';
import { crdFaults } from './faults.js';
import { crdProblems } from './index.js';

function faults(object: object): string[] {
  return crdFaults(JSON.parse(JSON.stringify(object))).map(
    ({ steps, cause, hint }) => `${pathOf(steps)}: ${cause}${hint ? `. ${hint}` : ''}`,
  );
}

const pool = (spec: object) => nodePool('p', { spec });
const node = (nodeSpec: object) => nodePool('p', { nodeSpec });

test('a misplaced block is named with its file, line and right place', async () => {
  const { code, findings } = await resultFor('misplaced-block', 'check', '--preset', 'production');
  expect(code).toBe(1);
  expect(findings[0]).toEqual({
    policy: '',
    rule: 'karpenter-crd',
    type: 'karpenterCRD',
    mode: 'Enforce',
    kind: 'NodePool',
    namespace: '',
    name: 'general',
    file: faultFile('misplaced-block'),
    line: 9,
    path: 'spec.template.disruption',
    message: 'unknown field. It belongs under spec.',
  });
});

test.each(['baseline', 'production'])(
  'a class with no amiSelectorTerms is refused under %s',
  async (preset) => {
    const { code, findings } = await resultFor('missing-parts', 'check', '--preset', preset);
    expect(code).toBe(1);
    expect(findings.filter(({ rule }) => rule === 'karpenter-crd')).toMatchObject([
      { kind: 'EC2NodeClass', name: 'default', line: 6, path: 'spec.amiSelectorTerms' },
    ]);
  },
);

test.each(['misplaced-block', 'missing-parts'])('plan still reads %s', async (name) => {
  expect(await resultFor(name, 'plan')).toMatchObject({ code: 0, stderr: '' });
});

test('the rules still judge the object and the others, in every format', async () => {
  const stdin = yamlOf(pool({ limts: { cpu: 1 } }), deployment('api', { requests: {} }));
  for (const format of ['text', 'json', 'sarif', 'junit']) {
    const { code, stdout } = await banister(['check', '-o', format, '-'], { stdin });
    expect(code).toBe(1);
    for (const part of ['karpenter-crd', 'Did you mean', 'bounded-pools', 'sized-pods'])
      expect(stdout).toContain(part);
  }
});

test.each([
  [pool({ limts: {} }), 'spec.limts: unknown field. Did you mean "limits"?'],
  [pool({ taints: [] }), 'spec.taints: unknown field. It belongs under spec.template.spec.'],
  [
    node({ labels: {} }),
    'spec.template.spec.labels: unknown field. It belongs under spec.template.metadata.',
  ],
  [pool({ budgets: [] }), 'spec.budgets: unknown field. It belongs under spec.disruption.'],
  [pool({ disruption: { schedule: '@daily' } }), 'It belongs under spec.disruption.budgets[].'],
  [node({ kubelet: {} }), 'It belongs under spec of the EC2NodeClass.'],
  [pool({ constructor: 1 }), 'The fields here are: template, disruption, limits, weight, replicas.'],
  [{ ...nodePool(), limits: {} }, 'limits: unknown field. It belongs under spec.'],
  [
    { ...nodePool(), metadata: { name: 'p', lables: {} } },
    'metadata.lables: unknown field. Did you mean "labels"?',
  ],
  [nodePool('GPU_pool'), 'metadata.name: must be a name of lower-case letters'],
  [nodeClass('c', { amiFamily: 'al2023' }), 'not "al2023". Did you mean "AL2023"?'],
  [nodeClass('c', { role: 5 }), 'spec.role: must be a string, not the number 5. Put it in quotes'],
  [nodeClaim('c', { expiresAfter: '1h' }), 'spec.expiresAfter: unknown field. Did you mean "expireAfter"?'],
  [
    nodePool('p', { requirements: [requirement('a', 'Exists'), requirement('b', 'In')] }),
    'spec.template.spec.requirements[1]: operator In needs at least one value',
  ],
])('object %# is told its fault', (object, expected) => {
  expect(faults(object)).toContainEqual(expect.stringContaining(expected));
});

test.each(REFUSED)('refuses what the CRDs refuse with "%s"', (_message, object) => {
  expect(faults(object)).not.toEqual([]);
});

test('accepts what the CRDs accept, a dump with its status, and the longest lists', () => {
  const metadata = {
    name: 'p',
    uid: 'u',
    resourceVersion: '1',
    generation: 2,
    managedFields: [{ manager: 'm' }],
  };
  const dumped = { ...nodePool(), metadata, status: { conditions: [{ type: 'Ready' }], notYetInvented: 1 } };
  const networkInterfaces = Array.from({ length: 150 }, (_, deviceIndex) => ({
    networkCardIndex: 0,
    deviceIndex,
    interfaceType: 'interface',
  }));
  expect([...ACCEPTED, dumped, nodeClass('c', { networkInterfaces })].flatMap(faults)).toEqual([]);
});

test('an object that cannot be judged is told its other faults too, each once', () => {
  const input = parseText(
    yamlOf(node({ requirements: undefined, requirments: [], expireAfter: '30d' })),
    'f',
  );
  expect([...input.problems, ...crdProblems(input)].map(({ message }) => message)).toEqual([
    'NodePool "p": spec.template.spec.requirements: missing',
    expect.stringContaining('spec.template.spec.expireAfter: must be a duration'),
    'NodePool "p": spec.template.spec.requirments: unknown field. Did you mean "requirements"?',
  ]);
});
