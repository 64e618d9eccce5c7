import { parseAllDocuments } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import { outputOf } from '../../cli/sandbox/run.js';
import { BANISTER_NAMESPACE } from '../../cli/sandbox/servers.js';
import type { Json } from './json.js';
import { findTool } from './tools.js';

export const CHART = packagePath('manifests', 'chart');

/** What `helm template` prints for these values. */
export async function renderChart(values: object = {}): Promise<string> {
  const args = ['template', 'banister', CHART, '--namespace', BANISTER_NAMESPACE, '--values', '-'];
  return outputOf(await findTool('helm'), args, { stdin: JSON.stringify(values) });
}

export function parseObjects(yaml: string): Json[] {
  return parseAllDocuments(yaml)
    .map((document) => document.toJS() as Json)
    .filter(Boolean);
}

export async function chartObjects(values?: object): Promise<Json[]> {
  return parseObjects(await renderChart(values));
}
