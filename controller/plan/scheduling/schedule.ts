// Places pods: on hosts that there are, and else on new nodes. Provisioning and what-ifs both end here.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { keyOf } from '../../../policies/model/objects.js';
import type { PackingContext } from '../binpacking/choose.js';
import type { Bin } from '../binpacking/options.js';
import { collect, getOrAdd } from '../collections.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import { type StateNode, stateNodeOf } from '../state/state-node.js';
import { partsOf } from '../read-cluster.js';
import type { Limit } from '../supply/allowance.js';
import type { Meter, Work } from '../work.js';
import { demandsOf } from './demand.js';
import { designOf, launchOf } from './launch.js';
import { noteFor, reportsFor } from './reports.js';
import { type Filled, solve } from './solve.js';
import { solveThriftily } from './thrift.js';
import { settle, widen } from './widen.js';

export interface ScheduleOptions {
  meter: Meter;
  /** Bounds on this plan's launches, beyond the pools' own. */
  allowances?: readonly Limit[];
  /** A spot launch needs this many instance types, and keeps no more. */
  spotTypes?: number;
  accepts?: (host: StateNode) => boolean;
  /** The pods have no node, so at a limit it matters more that they get one than what they prefer. */
  areWaiting?: boolean;
}

export interface Scheduled {
  plan: ProvisionPlan;
  /** Makes the plan's launches hosts of the cluster, for the plans that follow. */
  adoptLaunches(): Work<void>;
}

const STEPS_FOR_A_LAUNCH = 5000;

/** Leaves the pods counted in the cluster. The caller then undoes that, or adopts the launches. */
export function* schedule(cluster: Cluster, pods: readonly Pod[], options: ScheduleOptions): Work<Scheduled> {
  const { meter, spotTypes } = options;
  const demands = yield* demandsOf(cluster, pods, meter);
  const floors = spotTypes
    ? [{ key: LABEL.instanceType, least: spotTypes, capacityTypes: ['spot'] as const }]
    : [];
  const solver = options.areWaiting ? solveThriftily : solve;
  const { placed, refused, nodes, ledger, context, unpin } = yield* solver(cluster, demands, {
    ...options,
    floors,
  });

  const plan: ProvisionPlan = { launches: [], placements: [], unschedulable: [], notes: [] };
  for (const { pod, host, stage } of placed) {
    plan.placements.push({ pod: keyOf(pod), target: host.name });
    if (stage?.dropped.length) plan.notes.push(noteFor(pod, stage));
  }
  const launched = context ? yield* launchAll(nodes, context, spotTypes) : [];
  plan.launches = launched.map(({ launch }) => launch);
  for (const { stage, pods: members } of collect(nodes, ({ parts }) => parts)) {
    if (stage.dropped.length > 0) for (const pod of members) plan.notes.push(noteFor(pod, stage));
  }
  const reasons = new Map<unknown, ReturnType<typeof reportsFor>>();
  for (const { demand, pods: members } of refused) {
    const reportOn = getOrAdd(reasons, demand, () => reportsFor(cluster, demand, ledger, meter));
    for (const pod of members) plan.unschedulable.push(reportOn(pod));
    if (meter.isPauseDue(STEPS_FOR_A_LAUNCH)) yield;
  }

  function* adoptLaunches(): Work<void> {
    unpin();
    ledger.commit(cluster);
    for (const { launch, parts } of launched) {
      adopt(cluster, launch, parts);
      if (meter.isPauseDue(STEPS_FOR_A_LAUNCH)) yield;
    }
  }
  return { plan, adoptLaunches };
}

function* launchAll(
  nodes: readonly Filled[],
  context: PackingContext,
  spotTypes: number | undefined,
): Work<{ launch: PlannedNodeClaim; parts: Filled['parts'] }[]> {
  const settleOnce = onceForEqual(context, (bin) => settle(bin, context));
  const settled: Filled[] = [];
  for (const { bin, parts } of nodes) {
    settled.push({ bin: settleOnce(bin), parts });
    if (context.meter.isPauseDue(STEPS_FOR_A_LAUNCH / 5)) yield;
  }
  const designOnce = onceForEqual(context, (bin) => {
    const mostTypes = bin.load.shape.capacityType === 'spot' ? spotTypes : undefined;
    return designOf(widen(bin, context, mostTypes), bin.load);
  });
  const launched = [];
  for (const { bin, parts } of settled) {
    launched.push({
      launch: launchOf(
        designOnce(bin),
        collect(parts, ({ pods }) => pods),
      ),
      parts,
    });
    if (context.meter.isPauseDue(STEPS_FOR_A_LAUNCH)) yield;
  }
  return launched;
}

/** Equal nodes are one bin. They can share a result unless each changes what the limits leave for the next. */
function onceForEqual<Result>(
  { ledger }: PackingContext,
  compute: (bin: Bin) => Result,
): (bin: Bin) => Result {
  const remembered = memoize(compute);
  return (bin) => (ledger.bounds(bin.load.shape) ? compute(bin) : remembered(bin));
}

function adopt(
  cluster: Cluster,
  { nodeClaim: claim, nodePool }: PlannedNodeClaim,
  parts: Filled['parts'],
): void {
  const name = `${nodePool}-planned-${cluster.plannedCount + 1}`;
  const host = stateNodeOf({ ...partsOf(cluster.snapshot, undefined, claim), name });
  cluster.launch(host);
  for (const { stage, pods } of parts) cluster.occupy(host, stage.podClass, pods.length);
}
