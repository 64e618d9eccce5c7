import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The path of a file that ships with the package, the same from the source and from the bundle. */
export function packagePath(...segments: string[]): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return join(folder, ...segments);
}

/** Helm reads no file outside a chart, so the CRDs and the presets are kept in the chart. */
export const CRD_FOLDER = 'manifests/chart/files/crds';
export const PRESET_FOLDER = 'manifests/chart/files/presets';

export function packageVersion(): string {
  return (JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string }).version;
}
