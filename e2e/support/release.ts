import { mkdirSync } from 'node:fs';
import { packagePath } from '../../cli/package-files.js';
import { outputOf, run } from '../../cli/sandbox/run.js';

/** The commit that first stored `banister.dev/v1`, the hash `banister-v1`, the Secret and the ConfigMaps. */
export const FIRST_RELEASE = '05501b30cd0e01bc9d518feee1c009d517ea81fb';

/** Installs and builds an earlier commit of this repository in `folder`, as its own README says to. */
export async function buildRelease(commit: string, folder: string): Promise<void> {
  const repository = { cwd: packagePath() };
  const isMissing = (await run('git', ['cat-file', '-e', commit], repository)).code !== 0;
  // A shallow clone lacks it.
  if (isMissing) await outputOf('git', ['fetch', '--unshallow'], repository);
  mkdirSync(folder);
  await outputOf('git', ['archive', `--output=${folder}.tar`, commit], repository);
  await outputOf('tar', ['-xf', `${folder}.tar`], { cwd: folder });
  await outputOf('npm', ['ci', '--prefer-offline', '--no-audit', '--no-fund'], { cwd: folder });
}
