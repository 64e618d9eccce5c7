import { renderChart } from '../e2e/support/chart.js';

/** The plain manifests, which are rendered from the chart. */
export async function* generatedFiles(): AsyncIterable<[path: string, text: string]> {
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
