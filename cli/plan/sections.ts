import type { Snapshot } from '../../controller/plan/snapshot.js';

/** More of a report: lines for text output, and a value under `key` for JSON. */
export interface Section {
  key: string;
  json: unknown;
  lines: string[];
}

/** What `plan` says after the launches. */
export const PLAN_SECTIONS: ((snapshot: Snapshot) => Section | undefined)[] = [
  // One line for each section.
];

/** What `explain node` says after why the node was made. It may be asked about a node that is gone. */
export const NODE_SECTIONS: ((snapshot: Snapshot, nodeName: string) => Section | undefined)[] = [
  // One line for each section.
];
