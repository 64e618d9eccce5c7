// What `banister report` finds. This is its JSON, and every other format is laid out from it.
// Prices are US dollars an hour. A workload is `namespace/name`, with its kind beside it.

export interface Report {
  generatedAt: string;
  /** The label that names a pod's team. */
  groupBy: string;
  /** Of all nodes that could be priced. */
  pricePerHour: number;
  idlePerHour: number;
  /** Each of these three adds up to the bill with `idlePerHour`. The dearest comes first. */
  teams: Share[];
  namespaces: Share[];
  workloads: WorkloadShare[];
  /** NodePools and node groups. They add up to the bill. */
  pools: PoolShare[];
  nodes: NodeUse[];
  /** They are in no sum. */
  unpriced: { node: string; reason: string }[];
  /** In the order in which the levers are pulled. */
  savings: Saving[];
  /** What the lever `unblock` clears. */
  blockers: ConsolidationBlocker[];
  /** Priced nodes that stay under every lever. */
  staying: { node: string; reason: string }[];
  /** As YAML, where the cluster has no NodePool. */
  assumedNodePools?: string;
  /** The worst comes first. */
  exposure: Exposure[];
  guardrails: GuardrailFindings;
  rightsizing: Recommendation[];
  /** Absent without `--prometheus`. */
  history?: History;
  /** Kinds that the user may not list. */
  unreadable: string[];
  /** What this report could not see or do. A reader must not miss these. */
  warnings: string[];
  /** What its figures assume. */
  notes: string[];
}

export interface Share {
  name: string;
  pricePerHour: number;
  pods: number;
}

export interface WorkloadName {
  workload: string;
  kind: string;
}

export interface WorkloadShare extends WorkloadName, Omit<Share, 'name'> {
  team: string;
}

export interface PoolShare {
  name: string;
  nodes: number;
  pricePerHour: number;
  idlePerHour: number;
}

export interface NodeUse {
  name: string;
  pool: string;
  instanceType?: string;
  zone?: string;
  capacityType: string;
  /** Absent where the node could not be priced. */
  pricePerHour?: number;
  idlePerHour?: number;
  pods: number;
  /** The share of the allocatable that pods request, from 0 to 1. `full` weighs CPU, memory and accelerators. */
  requested: { cpu: number; memory: number; full: number };
}

/** `rightsize` is there only where something is recommended. */
export type Lever = 'repack' | 'unblock' | 'rightsize' | 'spot' | 'arm64';

export interface Saving {
  lever: Lever;
  /** The whole bill after this lever and those before it. */
  pricePerHour: number;
  /** Against the lever before. It is negative where right-sizing raises more than it lowers. */
  savingPerHour: number;
  nodes: number;
  /** One sentence: what it takes to pull the lever. */
  needs: string;
  /** The nodes of the plan. */
  plan: { pool: string; instanceType: string; capacityType: string; nodes: number; pricePerHour: number }[];
  /** For `rightsize`, `spot` and `arm64`: the workloads that it changes, and those that it may not. */
  workloads: WorkloadName[];
  excluded: (WorkloadName & { reason: string })[];
}

export interface ConsolidationBlocker {
  /** The object to change, such as `PodDisruptionBudget shop/cart` or `Deployment shop/cart`. */
  object: string;
  cause: string;
  /** Its owner. A node or a pool has none. */
  team?: string;
  workloads: string[];
  nodes: string[];
  /** Of those nodes. Two blockers may hold one node. */
  pricePerHour: number;
}

export interface Exposure {
  /** `zone/NAME`, `spot` or `node/NAME`. */
  scenario: string;
  nodes: number;
  pods: number;
  /** The workloads that have a Ready pod now, and would have none. */
  down: string[];
}

export interface GuardrailFindings {
  policies: string[];
  /** Objects of no namespace, such as NodePools, are under the team `(cluster)`. */
  teams: { name: string; refused: number; warned: number }[];
  findings: TeamFinding[];
}

export interface TeamFinding {
  team: string;
  policy: string;
  rule: string;
  kind: string;
  namespace?: string;
  name: string;
  path: string;
  message: string;
  /** Whether Enforce would refuse the object, and not only warn. */
  wouldBeRefused: boolean;
}

/** The requests that one container should have. */
export interface Recommendation extends WorkloadName {
  container: string;
  /** In cores. */
  cpu: number;
  memoryMiB: number;
  /** What it requests today. A request that is not set is absent. */
  requested: { cpu?: number; memoryMiB?: number };
  /** The percentile of CPU and the peak of memory. */
  used: { cpu: number; memoryMiB: number };
  /** How many pods run now. */
  pods: number;
  /** The time for which there are samples, with gaps left out. */
  historyHours: number;
  /** It uses more than it requests. */
  isUnderRequested: boolean;
  wasOomKilled: boolean;
  /** The HorizontalPodAutoscaler whose target the change would move. */
  movesHpa?: string;
  /** With `movesHpa`: the requests that such a target is a share of. */
  hpaResources?: ('cpu' | 'memory')[];
  /** A sentence for each thing to know before making the change. */
  cautions: string[];
}

/** What Prometheus knew. */
export interface History {
  windowHours: number;
  cpuPercentile: number;
  /** Containers with too little history for a recommendation, or with another reason for none. */
  skipped: (WorkloadName & { container: string; historyHours: number; reason: string })[];
}
