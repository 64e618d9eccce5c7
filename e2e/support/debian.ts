import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from '../../cli/sandbox/run.js';

type Apt = (program: 'apt-get' | 'apt-cache', ...args: string[]) => Promise<string>;

/** Unpacks what `download` fetches. Apt has a state of its own, so this needs no root and starts no service. */
export async function unpackDebian(prefix: string, download: (apt: Apt) => Promise<unknown>): Promise<void> {
  const cwd = join(prefix, 'apt');
  for (const folder of ['lists', '.']) mkdirSync(join(cwd, folder, 'partial'), { recursive: true });
  const options = [
    `Dir::State::Lists=${cwd}/lists`,
    `Dir::Cache=${cwd}`,
    `Dir::Cache::Archives=${cwd}`,
    'Debug::NoLocking=1',
  ].flatMap((option) => ['-o', option]);
  const apt: Apt = (program, ...args) => outputOf(program, [...options, ...args], { cwd });
  await apt('apt-get', 'update');
  await download(apt);
  for (const file of readdirSync(cwd).filter((name) => name.endsWith('.deb'))) {
    await outputOf('dpkg-deb', ['--extract', file, prefix], { cwd });
  }
  rmSync(cwd, { recursive: true });
}
