import type { KubeObject, Pod } from '../../../policies/model/kubernetes.js';
import type { PrometheusOptions } from './options.js';
import { Prometheus } from './prometheus.js';
import type { Report } from '../report.js';

export interface RightsizingInput {
  /** Those that are bound and not finished. */
  pods: readonly Pod[];
  /** All else that was read, with the workloads and their autoscalers. */
  objects: readonly KubeObject[];
  now: number;
  onProgress: (what: string) => void;
}

export type Rightsizing = Pick<Report, 'rightsizing' | 'history' | 'warnings'>;

export async function rightsize(input: RightsizingInput, options: PrometheusOptions): Promise<Rightsizing> {
  const prometheus = new Prometheus(options);
  input.onProgress(`Asking Prometheus at ${prometheus.address}`);
  const warnings = await prometheus.greet().then(
    () => [],
    (error: Error) => [`Prometheus at ${prometheus.address} could not be used: ${error.message}.`],
  );
  return { rightsizing: [], warnings };
}
