import type { Pod } from '../../policies/model/kubernetes.js';
import { keyOf } from '../../policies/model/objects.js';
import { workloadOf } from '../../policies/model/pods.js';
import type { ProvisionPlan } from './provision-plan.js';
import { readCluster } from './read-cluster.js';
import { placeBuffers } from './scheduling/buffers.js';
import { judgeLaunches, reportFailedLaunches } from './scheduling/launch-outcomes.js';
import { keepNominations } from './scheduling/nominations.js';
import { schedule } from './scheduling/scheduler.js';
import { learnAllocatable } from './state/allocatable.js';
import type { Cluster } from './state/cluster.js';
import { find, type Snapshot } from './state/snapshot.js';
import { displacedPods, isUnschedulable } from './state/waiting.js';
import { nodeLimit } from './supply/limits.js';
import { finish, Meter, type Work } from './work.js';

/** Plans for all pending pods at once, for a command that has no next pass. */
export function provision(snapshot: Snapshot, steps = Infinity): ProvisionPlan {
  return finish(provisionWork(snapshot, steps));
}

/** One pass, which finds room for the pending pods. The same snapshot and steps always give the same plan. */
export function* provisionWork(snapshot: Snapshot, steps?: number): Work<ProvisionPlan> {
  const cluster = yield* readCluster(snapshot);
  const meter = new Meter(steps);
  const plan = yield* placeWaiting(cluster, meter, { keep: Boolean(snapshot.capacityBuffers?.length) });
  plan.lessons?.push(...learnAllocatable(snapshot).lessons);
  const { launches, buffers } = yield* placeBuffers(cluster, meter);
  const whole = buffers.length > 0 ? { ...plan, launches: [...plan.launches, ...launches], buffers } : plan;
  return yield* tryGuessed(snapshot, whole, meter);
}

/** Replicas ask the cloud for the same, so one's refusal counts for all. */
export function askerOf(pod: Pod): string {
  return workloadOf(pod) ?? keyOf(pod);
}

/** A guess only steers: the pods that it leaves with nothing are planned again without it, on top of the plan. */
function* tryGuessed(snapshot: Snapshot, plan: ProvisionPlan, meter: Meter): Work<ProvisionPlan> {
  const { guessing } = snapshot;
  if (!guessing) return plan;
  const stranded = plan.unschedulable.filter(({ pod: key, code }) => {
    const pod = code === 'NoCapacity' && find(snapshot.pods, key);
    return pod && !guessing.triedInVain.has(askerOf(pod));
  });
  if (stranded.length === 0) return plan;
  const nominations = new Map(plan.placements.map(({ pod, target }) => [pod, target]));
  const planned = plan.launches.map(({ nodeClaim, nodePool, pods }, index) => {
    const name = `${nodePool}-planned-${index + 1}`;
    for (const pod of pods) nominations.set(pod, name);
    return { ...nodeClaim, metadata: { ...nodeClaim.metadata, name } };
  });
  const nodeClaims = [...snapshot.nodeClaims, ...planned];
  const cluster = yield* readCluster({ ...snapshot, unavailable: guessing.refused, nodeClaims, nominations });
  const only = new Set(stranded.map(({ pod }) => pod));
  const { launches, notes } = yield* placeWaiting(cluster, meter, { keep: false, only });
  const tried = new Set(launches.flatMap(({ pods }) => pods));
  return {
    ...plan,
    launches: [...plan.launches, ...launches],
    notes: [...plan.notes, ...notes.filter(({ pod }) => tried.has(pod))],
    unschedulable: plan.unschedulable.filter(({ pod }) => !tried.has(pod)),
  };
}

interface WaitingOptions {
  keep?: boolean;
  /** The pods that may get a place that they do not have yet. */
  only?: ReadonlySet<string>;
}

/** With `keep`, the result stays in the cluster, so that later simulations do not count on the same room. */
export function* placeWaiting(
  cluster: Cluster,
  meter: Meter,
  { keep = true, only }: WaitingOptions = {},
): Work<ProvisionPlan> {
  const { evicted, announced } = displacedPods(cluster);
  const {
    pods: pending,
    held,
    lessons,
  } = yield* judgeLaunches(cluster, cluster.snapshot.pods.filter(isUnschedulable));
  const kept = yield* keepNominations(cluster, [...pending, ...evicted, ...announced]);
  // A disruption that is only prepared launches its own replacements. The room that it counts on is kept for it.
  const staying = new Set(announced.map(keyOf));
  const reserved = kept.rest.filter((pod) => staying.has(keyOf(pod)));
  yield* schedule(cluster, reserved, { meter, limits: [nodeLimit('a limit of no launches', 0)] });
  const others = kept.rest.filter((pod) => !staying.has(keyOf(pod)) && (!only || only.has(keyOf(pod))));
  const plan = yield* schedule(cluster, others, { meter, arePending: true, keep: () => keep });
  plan.placements = [...kept.placements.filter(({ pod }) => !staying.has(pod)), ...held, ...plan.placements];
  reportFailedLaunches(plan, pending, cluster.snapshot);
  return { ...plan, lessons };
}
