import { expect, test } from '@jest/globals';
import { createProgram } from './program.js';
import { banister } from './testing/banister.js';

test('every flag of every command listens to its variable', () => {
  for (const command of createProgram().commands) {
    for (const option of command.options) {
      expect(option.envVar).toMatch(/^BANISTER_[A-Z0-9_]+$/);
      expect((command as unknown as NodeJS.EventEmitter).listenerCount(`optionEnv:${option.name()}`)).toBe(1);
    }
  }
});

test.each([
  ['true', false],
  ['false', true],
  ['', true],
])('with BANISTER_OWN=%s, whether crds prints NodePool is %s', async (value, printsPools) => {
  const { stdout } = await banister(['crds'], { env: { BANISTER_OWN: value } });
  expect(stdout).toContain('name: guardrailpolicies.banister.dev');
  expect(stdout.includes('name: nodepools.karpenter.sh')).toBe(printsPools);
});
