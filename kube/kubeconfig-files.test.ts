import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, afterEach, expect, jest, test } from '@jest/globals';
import { chooseEntries } from './kubeconfig-files.js';

const folder = mkdtempSync(join(tmpdir(), 'banister-kubeconfig-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => void jest.restoreAllMocks());

function write(name: string, content: object | string): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

function config(name: string, user: object = { token: name }): object {
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: 'admin' } }],
    clusters: [{ name, cluster: { server: `https://${name}.invalid` } }],
    users: [{ name: 'admin', user }],
  };
}

test('of the files in KUBECONFIG, the first to set a name wins, and missing or empty ones are skipped', async () => {
  const paths = [
    join(folder, 'missing'),
    write('empty', ''),
    write('a', config('a')),
    write('b', config('b')),
  ];
  jest.replaceProperty(process, 'env', { KUBECONFIG: paths.join(delimiter) });
  expect(await chooseEntries({})).toEqual({ cluster: { server: 'https://a.invalid' }, user: { token: 'a' } });
  expect(await chooseEntries({ context: 'b' })).toEqual({
    cluster: { server: 'https://b.invalid' },
    user: { token: 'a' },
  });
});

test('the home folder is next, but a KUBECONFIG that names nothing never falls through to it', async () => {
  write('home/.kube/config', config('home'));
  const env = jest.replaceProperty(process, 'env', { HOME: join(folder, 'home') });
  expect((await chooseEntries({}))?.user).toEqual({ token: 'home' });
  env.replaceValue({ ...process.env, KUBECONFIG: join(folder, 'missing') });
  await expect(chooseEntries({})).rejects.toThrow('KUBECONFIG names no file that exists');
  env.replaceValue({ HOME: folder });
  expect(await chooseEntries({})).toBeUndefined();
});

test.each([
  [{ 'client-key': 'key' }, { 'client-key': join(folder, 'sub', 'key') }],
  [{ exec: { command: './login' } }, { exec: { command: join(folder, 'sub', 'login') } }],
  [{ exec: { command: 'aws' } }, { exec: { command: 'aws' } }],
])('paths in %j start from the file', async (user, expected) => {
  expect((await chooseEntries({ kubeconfig: write('sub/config', config('a', user)) }))?.user).toEqual(
    expected,
  );
});

test.each([
  [{ 'current-context': '' }, 'it has no current-context. Pass --context'],
  [{ 'current-context': 'gone' }, 'it has no context "gone"'],
  [{ clusters: null }, 'it has no cluster "a"'],
  [{ users: 'nonsense' }, 'it has no user "admin"'],
])('%j is refused', async (change, cause) => {
  const kubeconfig = write('bad', { ...config('a'), ...change });
  await expect(chooseEntries({ kubeconfig })).rejects.toThrow(cause);
});
