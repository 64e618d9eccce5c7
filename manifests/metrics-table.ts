// Writes the table of metrics in the docs from the registries that the two servers expose.
import { readFileSync } from 'node:fs';
import type { Registry } from 'prom-client';
import { Metrics } from '../controller/operator/metrics.js';
import { NoticeMetrics } from '../controller/providers/notice-metrics.js';
import { WebhookMetrics } from '../webhook/metrics.js';

const PAGE = 'docs/monitoring.md';
const TABLE = /^\| Metric \|.*\n(\|.*\n)*/m;

interface Described {
  name: string;
  help: string;
  type: unknown;
  labelNames?: string[];
}

export function generatedFiles(): [path: string, text: string][] {
  const { registry } = new Metrics();
  new NoticeMetrics(registry);
  const lines = [
    '| Metric | From | Type | Labels | Means |',
    '| --- | --- | --- | --- | --- |',
    ...rowsOf(new WebhookMetrics().registry, 'webhook'),
    ...rowsOf(registry, 'controller'),
  ];
  const page = readFileSync(PAGE, 'utf8');
  if (!TABLE.test(page)) throw new Error(`${PAGE} has no table whose first column is "Metric"`);
  return [[PAGE, page.replace(TABLE, () => `${lines.join('\n')}\n`)]];
}

/** It leaves out the metrics that prom-client adds about the process. */
function rowsOf(registry: Registry, server: string): string[] {
  return registry
    .getMetricsAsArray()
    .filter(({ name }) => /^(banister|karpenter)_/.test(name))
    .sort((left, right) => (left.name < right.name ? -1 : 1))
    .map(({ name, type, labelNames = [], help }: Described) => {
      const labels = labelNames.map((label) => `\`${label}\``).join(', ');
      return `| \`${name}\` | ${server} | ${String(type)} | ${labels} | ${help} |`;
    });
}
