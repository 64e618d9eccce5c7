import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { deployment } from '../../e2e/support/builders.js';
import { useScratchFolders } from '../input/testing/scratch.js';
import { presetNames } from '../policy-input.js';
import { banister, yamlOf } from '../testing/banister.js';
import { faultFile } from '../testing/faults.js';

const folderOf = useScratchFolders();

test.each(presetNames())(
  'writes %s with its comments, and it refuses nothing until it is enforced',
  async (preset) => {
    const cwd = folderOf({ 'a.yaml': yamlOf(deployment('api', { requests: {} })) });
    expect((await banister(['init', '--preset', preset], { cwd })).code).toBe(0);
    const written = readFileSync(join(cwd, 'banister-policy.yaml'), 'utf8');
    expect(written).toMatch(/^ +# \w+/m);
    expect(written).not.toMatch(/^[^#]*mode: Enforce/m);
    expect((await banister(['check', '.'], { cwd })).code).toBe(0);
    expect((await banister(['check', '--enforce', '.'], { cwd })).code).toBe(1);
  },
);

test('the check that it recommends fails only on what Enforce would refuse', async () => {
  const cwd = folderOf({ 'unsized.yaml': yamlOf(deployment('api', { requests: {} })) });
  const { stderr } = await banister(['init', '--preset', 'production'], { cwd });
  const recommended = /banister (check .*) PATH/.exec(stderr)![1]!.split(' ');
  const advice = await banister([...recommended, faultFile('advice-only')], { cwd });
  expect(advice).toMatchObject({ code: 0, stdout: expect.stringContaining('warning [fresh-nodes]') });
  expect((await banister([...recommended, 'unsized.yaml'], { cwd })).code).toBe(1);
  expect((await banister([...recommended, '--enforce', faultFile('advice-only')], { cwd })).code).toBe(1);
});

test('never overwrites a file', async () => {
  const cwd = folderOf({ 'own.yaml': 'mine' });
  expect(await banister(['init', 'own.yaml'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('exists'),
  });
  expect(readFileSync(join(cwd, 'own.yaml'), 'utf8')).toBe('mine');
});
