import type { Pod } from '../../policies/model/kubernetes.js';
import { keyOf } from '../../policies/model/objects.js';
import type { ProvisionPlan } from './provision-plan.js';
import { keepNominations } from './scheduling/nominations.js';
import { schedule, type Scheduled } from './scheduling/schedule.js';
import type { Cluster } from './state/cluster.js';
import { readCluster } from './read-cluster.js';
import type { Snapshot } from './state/snapshot.js';
import { displacedPods, isUnschedulable } from './state/waiting.js';
import { nodeAllowance } from './supply/allowance.js';
import { DEFAULT_STEPS, finish, Meter, type Work } from './work.js';

/** Finds room for the pods that wait for a node. The same snapshot and steps always give the same plan. */
export function provision(snapshot: Snapshot, steps = DEFAULT_STEPS): ProvisionPlan {
  return finish(provisionWork(snapshot, steps));
}

export function* provisionWork(snapshot: Snapshot, steps = DEFAULT_STEPS): Work<ProvisionPlan> {
  const cluster = yield* readCluster(snapshot);
  return (yield* scheduleWaiting(cluster, new Meter(steps))).plan;
}

/** Provisions, and leaves the result in the cluster, so that later what-ifs do not count on the same room. */
export function* placeWaiting(cluster: Cluster, meter: Meter): Work<ProvisionPlan> {
  const scheduled = yield* scheduleWaiting(cluster, meter);
  yield* scheduled.adoptLaunches();
  return scheduled.plan;
}

function* scheduleWaiting(cluster: Cluster, meter: Meter): Work<Scheduled> {
  const { evicted, announced } = displacedPods(cluster);
  const kept = yield* keepNominations(
    cluster,
    [...cluster.snapshot.pods.filter(isUnschedulable), ...evicted, ...announced],
    meter,
  );
  const isAnnounced = new Set(announced);
  yield* reserveRoom(
    cluster,
    kept.rest.filter((pod) => isAnnounced.has(pod)),
    meter,
  );
  const scheduled = yield* schedule(
    cluster,
    kept.rest.filter((pod) => !isAnnounced.has(pod)),
    { meter, areWaiting: true },
  );
  const { plan } = scheduled;
  const staying = new Set(announced.map(keyOf));
  plan.placements = [...kept.placements.filter(({ pod }) => !staying.has(pod)), ...plan.placements];
  return scheduled;
}

/** Keeps the room that a prepared removal counts on. */
function* reserveRoom(cluster: Cluster, pods: readonly Pod[], meter: Meter): Work<void> {
  if (pods.length > 0)
    yield* schedule(cluster, pods, { meter, allowances: [nodeAllowance('a limit of no launches', 0)] });
}
