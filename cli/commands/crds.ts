import { readdirSync, readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { CRD_FOLDER, packagePath } from '../package-files.js';

/** The CRDs as one YAML stream: all of them, or only those of `banister.dev`. */
export function crdManifests(own = false): string {
  return readdirSync(packagePath(CRD_FOLDER))
    .filter((name) => name.endsWith(own ? '.banister.dev.yaml' : '.yaml'))
    .sort()
    .map((name) => `---\n${readFileSync(packagePath(CRD_FOLDER, name), 'utf8')}`)
    .join('');
}

export function registerCrds(program: Command): void {
  program
    .command('crds')
    .description('print the CustomResourceDefinitions')
    .option('--own', 'only those of banister.dev, for a cluster that has Karpenter')
    .action(({ own }: { own?: boolean }) => void process.stdout.write(crdManifests(own)));
}
