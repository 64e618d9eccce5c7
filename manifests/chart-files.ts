import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../cli/package-files.js';
import { renderChart } from '../e2e/support/chart.js';

/** Helm reads no file outside a chart, so the chart holds copies of these folders' YAML. */
export const COPIED_FOLDERS = {
  'manifests/crds': 'manifests/chart/files/crds',
  'policies/presets': 'manifests/chart/files/presets',
};

/** The chart's copies, then the plain manifests, which are rendered from the chart as it then stands. */
export async function* generatedFiles(): AsyncIterable<[path: string, text: string]> {
  for (const [source, target] of Object.entries(COPIED_FOLDERS)) {
    for (const name of readdirSync(packagePath(source)).filter((file) => file.endsWith('.yaml'))) {
      yield [`${target}/${name}`, readFileSync(packagePath(source, name), 'utf8')];
    }
  }
  yield ['manifests/plain/banister.yaml', await plainManifests()];
}

async function plainManifests(): Promise<string> {
  const rendered = await renderChart({ crds: { install: false } });
  const withoutHelm = rendered
    .replace(/^# Source: .*\n/gm, '')
    .replace(/^ +annotations:\n +helm\.sh\/hook: .*\n/m, '');
  // Helm's versions differ in the blank lines that they keep.
  return `# Written by \`npm run generate\` from manifests/chart. Do not edit.\n${withoutHelm.replace(/\n+/g, '\n')}`;
}
