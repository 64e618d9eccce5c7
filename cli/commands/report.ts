import { type Command, InvalidArgumentError } from 'commander';
import { addPrometheusOptions } from '../report/rightsizing/options.js';
import type { ReportOptions } from '../report/run.js';
import { addPlanOptions } from './plan.js';

function parseLabelKey(text: string): string {
  if (/^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('Use the key of a label, such as team or app.kubernetes.io/part-of.');
}

export function registerReport(program: Command): void {
  const command = addPlanOptions(program.command('report'), ['text', 'json', 'html', 'markdown'])
    .description('say what a cluster costs, wastes and risks; it only reads')
    .argument('[path...]', 'a dump, or - for standard input; with none, the cluster of your kubeconfig')
    .option(
      '--group-by <label>',
      'the label that names the team, on a pod or its namespace',
      parseLabelKey,
      'team',
    );
  addPrometheusOptions(command).action(async (paths: string[], options: ReportOptions) => {
    const { runReport } = await import('../report/run.js');
    await runReport(paths, options);
  });
}
