// Places pods: on hosts that there are, and else on new nodes. Provisioning and what-ifs both end here.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { keyOf } from '../../../policies/model/objects.js';
import type { Cluster } from '../cluster/cluster.js';
import { type Host, hostOf } from '../cluster/host.js';
import { partsOf } from '../cluster/read.js';
import { bump, getOrAdd } from '../collections.js';
import type { PackingContext } from '../packing/choose.js';
import type { Launch, ProvisionPlan } from '../provision-plan.js';
import type { Allowance } from '../supply/allowance.js';
import type { Meter, Work } from '../work.js';
import { demandsOf } from './demand.js';
import { type Cargo, launchOf } from './launch.js';
import { noteFor, reportsFor } from './reports.js';
import { type Filled, solve } from './solve.js';
import { settle, widen } from './widen.js';

export interface ScheduleOptions {
  meter: Meter;
  /** Bounds on this plan's launches, beyond the pools' own. */
  allowances?: readonly Allowance[];
  /** A spot launch needs this many instance types, and keeps no more. */
  spotTypes?: number;
  accepts?: (host: Host) => boolean;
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
  const { placed, refused, nodes, ledger, context, unpin } = yield* solve(cluster, demands, {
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
  for (const { stage, pods: members } of nodes.flatMap(({ parts }) => parts)) {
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
    for (const { launch, cargo } of launched) {
      adopt(cluster, launch, cargo);
      if (meter.isPauseDue(STEPS_FOR_A_LAUNCH)) yield;
    }
  }
  return { plan, adoptLaunches };
}

function* launchAll(
  nodes: readonly Filled[],
  context: PackingContext,
  spotTypes: number | undefined,
): Work<{ launch: Launch; cargo: Cargo }[]> {
  const settled: Filled[] = [];
  for (const { bin, parts } of nodes) {
    settled.push({ bin: settle(bin, context), parts });
    if (context.meter.isPauseDue(STEPS_FOR_A_LAUNCH / 5)) yield;
  }
  const launched = [];
  for (const { bin, parts } of settled) {
    const cargo: Cargo = { pods: parts.flatMap(({ pods }) => pods), classes: new Map(), open: bin.load.open };
    for (const { stage, pods } of parts) bump(cargo.classes, stage.podClass, pods.length);
    const mostTypes = bin.load.shape.capacityType === 'spot' ? spotTypes : undefined;
    launched.push({ launch: launchOf(widen(bin, context, mostTypes), cargo), cargo });
    if (context.meter.isPauseDue(STEPS_FOR_A_LAUNCH)) yield;
  }
  return launched;
}

function adopt(cluster: Cluster, { claim, nodePool }: Launch, { classes }: Cargo): void {
  const name = `${nodePool}-planned-${cluster.plannedCount + 1}`;
  const host = hostOf({ ...partsOf(cluster.snapshot, undefined, claim), name });
  cluster.launch(host);
  for (const [podClass, count] of classes) cluster.occupy(host, podClass, count);
}
