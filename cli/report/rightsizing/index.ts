import type { KubeObject, Pod } from '../../../policies/model/kubernetes.js';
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
