import { expect, test } from '@jest/globals';
import { packagePath } from '../package-files.js';
import { banister } from '../testing/banister.js';

async function check(file, preset) {
  const path = packagePath('e2e', 'fixtures', 'faults', 'admission', `${file}.yaml`);
  const { code, stdout } = await banister(['check', '--preset', preset, '-o', 'json', path]);
  const { findings } = JSON.parse(stdout);
  const enforced = findings.filter(({ mode }) => mode === 'Enforce');
  return {
    code,
    rules: [...new Set(enforced.map(({ rule }) => rule))],
    messages: enforced.map(({ message }) => message),
  };
}

test.each([
  ['autoscaled-service', []],
  ['autoscaler-floor', ['drainable']],
  ['daemonset-pdb', ['drainable']],
  ['empty-promise-pdb', ['covered-by-pdb']],
  ['keda', []],
  ['node-agent', []],
  ['one-to-two-after', []],
  ['pdb-on-pod-name', ['drainable']],
  ['rollout', ['sized-pods', 'covered-by-pdb']],
])('%s breaks %j, under both presets', async (file, rules) => {
  for (const preset of ['baseline', 'production'])
    expect(await check(file, preset)).toMatchObject({ code: Math.sign(rules.length), rules });
});

test("the advised selector is the workload's own, without the labels of a release", async () => {
  expect((await check('advice-selector', 'baseline')).messages).toEqual([
    expect.stringMatching(/ selector: \{matchLabels: \{app: api\}\}\.$/),
  ]);
});
