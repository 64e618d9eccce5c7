import { spawnSync } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { createProgram } from './program.js';
import { BANISTER_MAIN } from './sandbox/servers.js';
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

test('an empty variable is the same as none', async () => {
  const { stdout, code } = await banister(['init', '-'], { env: { BANISTER_PRESET: '' } });
  expect([code, stdout]).toEqual([0, expect.stringContaining('name: baseline')]);
});

test.each([
  ['output', ['init', '-'], 1],
  ['errors', ['check', 'no-such-file'], 2],
])('where its %s cannot be written, it exits 2 with no stack trace', (_, args, descriptor) => {
  const readOnly = openSync(BANISTER_MAIN, 'r');
  const stdio = [0, 1, 2].map((each) => (each === descriptor ? readOnly : 'pipe'));
  const { status, stderr } = spawnSync(process.execPath, [BANISTER_MAIN, ...args], {
    stdio,
    encoding: 'utf8',
  });
  closeSync(readOnly);
  expect(status).toBe(2);
  expect(stderr ?? '').not.toContain('    at ');
});
