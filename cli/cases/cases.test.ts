import { expect, test } from '@jest/globals';
import { deployment, nodePool, policy } from '../../e2e/support/builders.js';
import { useScratchFolders } from '../input/testing/scratch.js';
import { packagePath } from '../package-files.js';
import { banister, yamlOf } from '../testing/banister.js';

const folderOf = useScratchFolders();
const POLICY = yamlOf(
  policy(
    'own',
    [
      { name: 'sized', podRequests: {} },
      { name: 'bounded', nodePoolLimits: { required: ['cpu'], defaults: { cpu: '100' } } },
    ],
    { mode: 'Audit' },
  ),
);
const UNSIZED = yamlOf(deployment('api', { requests: {} }));
const SIZED = yamlOf(deployment('api'));

function runCases(cases: Record<string, string>, ...flags: string[]) {
  return banister(['test', ...flags, '.'], { cwd: folderOf({ 'policy.yaml': POLICY, ...cases }) });
}

test('runs a folder of cases under the policy beside them', async () => {
  const { code, stdout } = await banister(['test', packagePath('e2e', 'fixtures', 'cases')]);
  expect(stdout).toMatch(/\n(\d\d+) cases: \1 passed, 0 failed\.\n$/);
  expect(code).toBe(0);
});

test('cases can expect findings, changes and unknown verdicts, whatever the mode', async () => {
  const odd = yamlOf(deployment('api', { requests: {} }), {
    ...policy('labelled', [{ name: 'prod', podRequests: {} }], {
      match: { namespaceSelector: { matchLabels: { a: 'b' } } },
    }),
  });
  const { code, stdout } = await runCases({
    'a.yaml': `# expect: sized\r\n${UNSIZED}`,
    'b.yaml': `# expect: pass\n# expect-change: spec.limits.cpu: 100\n${yamlOf(nodePool())}`,
    'c.yaml': `# expect: sized\n# expect-unknown: prod\n${odd}`,
  });
  expect(stdout).toBe('ok   a.yaml\nok   b.yaml\nok   c.yaml\n\n3 cases: 3 passed, 0 failed.\n');
  expect(code).toBe(0);
});

test.each([
  [`# expect: pass\n${UNSIZED}`, 'unexpected finding at line 22, Deployment default/api: [sized]'],
  [`# expect: sized\n${SIZED}`, 'no finding of [sized]'],
  [`# expect-unknown: sized\n${SIZED}`, 'no unknown verdict of [sized]'],
  [`# expect-change: spec.limits.cpu: 5\n${yamlOf(nodePool())}`, 'but got "spec.limits.cpu: 100"'],
])('failing case %# says why', async (text, message) => {
  const { code, stdout } = await runCases({ 'a.yaml': text });
  expect(stdout).toContain(message);
  expect(code).toBe(1);
});

test.each([
  [`# expect: sizd\n${UNSIZED}`, 'a.yaml:1: no policy has a rule "sizd". Did you mean "sized"?'],
  [`# expects: sized\n${UNSIZED}`, 'unknown "# expects:"'],
  [`# expect:\n${UNSIZED}`, 'says nothing'],
  ['# expect: pass\n', 'no Kubernetes object'],
  [UNSIZED, 'has no "# expect:" comment'],
])('unusable case %# exits 2', async (text, message) => {
  const { code, stderr } = await runCases({ 'a.yaml': text });
  expect(stderr).toContain(message);
  expect(code).toBe(2);
});

test('with no policy, nothing passes', async () => {
  const { code, stderr } = await runCases({ 'policy.yaml': '', 'a.yaml': `# expect: pass\n${SIZED}` });
  expect({ code, stderr }).toEqual({ code: 2, stderr: 'error: a.yaml: no policy: name one with --policy\n' });
});

test('prints JUnit', async () => {
  const { stdout } = await runCases(
    { 'a.yaml': `# expect: pass\n${UNSIZED}`, 'b.yaml': `# expect: pass\n${SIZED}` },
    '-o',
    'junit',
  );
  expect(stdout).toContain('name="banister test" tests="2" failures="1" errors="0"');
});
