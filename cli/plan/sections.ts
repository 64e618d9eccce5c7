import type { Snapshot } from '../../controller/plan/state/snapshot.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { disruptionOfNode, disruptionSection } from './disruption.js';

/** All that was read, and the snapshot made of it. */
export interface Reading {
  snapshot: Snapshot;
  objects: KubeObject[];
}

/** More of a report: lines for text output, and a value under `key` for JSON. */
export interface Section {
  key: string;
  json: unknown;
  lines: string[];
}

/** What `plan` says after the launches. */
export const PLAN_SECTIONS: ((reading: Reading) => Section | undefined)[] = [disruptionSection];

/** What `explain node` says after why the node was made. It may be asked about a node that is gone. */
export const NODE_SECTIONS: ((reading: Reading, nodeName: string) => Section | undefined)[] = [
  disruptionOfNode,
];
