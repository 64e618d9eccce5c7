// The planner's speed: beside a straightforward first-fit, and as the cluster grows.
import { provision, provisionWork } from '../../controller/plan/provision.js';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import type { Snapshot } from '../../controller/plan/state/snapshot.js';
import { nodePool, oneOf, priceOf } from '../../controller/plan/testing/builders.js';
import { constrainedWorkload, packingWorkload } from '../../controller/plan/testing/workloads.js';
import { LABEL } from '../../policies/model/labels.js';
import { firstFit } from './first-fit.js';
import { figure, ratio } from './report.js';

const ROUNDS = 5;
const DUELS = 25;
const WARM_UP_ROUNDS = 3;
/** V8 is still compiling the planner's many small functions until about here. */
const WARM_UP_DUELS = 60;

/** Milliseconds of processor time, with the collector's and the compiler's threads. */
function timed<Result>(task: () => Result): { result: Result; ms: number } {
  const before = process.cpuUsage();
  const result = task();
  const { user, system } = process.cpuUsage(before);
  return { result, ms: (user + system) / 1000 };
}

/** New objects for every run, so that nothing is remembered of the last. */
function wholeCatalog(seed: number): Snapshot {
  const nodePools = [nodePool('default', { requirements: [oneOf(LABEL.capacityType, 'on-demand')] })];
  return snapshotOf(packingWorkload(seed, 5000), { nodePools });
}

function planAll(snapshot: Snapshot): number {
  const plan = provision(snapshot);
  if (plan.unschedulable.length > 0) throw new Error(`No node for ${plan.unschedulable[0]?.pod}.`);
  return priceOf(plan);
}

function measure(snapshot: Snapshot, planner: (snapshot: Snapshot) => number) {
  // Two minor collections move the input out of the young generation, so neither side pays for its making.
  for (let pass = 0; pass < 2; pass++) globalThis.gc?.({ type: 'minor' });
  return timed(() => planner(snapshot));
}

/** A full collection also throws away compiled code, as one between two of a controller's plans would. */
function measureCollected(snapshot: Snapshot, planner: (snapshot: Snapshot) => number) {
  globalThis.gc?.();
  return measure(snapshot, planner);
}

const rounds = <Result>(warmUp: number, kept: number, round: (seed: number) => Result): Result[] =>
  Array.from({ length: warmUp + kept }, (_, index) => round(index + 1)).slice(warmUp);

figure('5,000 pods, whole catalog: the first plan of the process', measure(wholeCatalog(1), planAll).ms, {
  unit: 'ms',
});

const duels = rounds(WARM_UP_DUELS, DUELS, (seed) => ({
  ours: measure(wholeCatalog(seed), planAll),
  theirs: measure(wholeCatalog(seed), firstFit),
}));
const [ours, theirs] = [duels.map((duel) => duel.ours), duels.map((duel) => duel.theirs)];
figure(
  '5,000 pods, whole catalog: planner',
  ours.map(({ ms }) => ms),
  { unit: 'ms' },
);
figure(
  '5,000 pods, whole catalog: first-fit',
  theirs.map(({ ms }) => ms),
  { unit: 'ms' },
);
ratio(
  'first-fit time over planner time',
  theirs.map(({ ms }) => ms),
  ours.map(({ ms }) => ms),
);
ratio(
  'planner price over first-fit price',
  ours.map(({ result }) => result),
  theirs.map(({ result }) => result),
  { atMost: 1 },
);

const collected = rounds(1, ROUNDS, (seed) =>
  [firstFit, planAll].map((planner) => measureCollected(wholeCatalog(seed), planner).ms),
);
ratio(
  'the time ratio just after a full garbage collection',
  collected.map(([ms]) => ms!),
  collected.map(([, ms]) => ms!),
);

const sizes = rounds(WARM_UP_ROUNDS, ROUNDS, (seed) =>
  [100, 1000].map(
    (deployments) => measureCollected(snapshotOf(constrainedWorkload(seed, deployments)), planAll).ms,
  ),
);
const [small, large] = [sizes.map(([ms]) => ms!), sizes.map(([, ms]) => ms!)];
figure('5,000 pods with spread and anti-affinity', small, { unit: 'ms' });
figure('50,000 pods with spread and anti-affinity', large, { unit: 'ms' });
ratio('50,000 pods over 5,000', large, small, { atMost: 10 });
figure('peak memory of the process', process.resourceUsage().maxRSS / 1024, { unit: 'MiB', atMost: 1024 });

const work = provisionWork(snapshotOf(constrainedWorkload(1, 1000)));
let longest = 0;
for (let isDone = false; !isDone;) {
  const started = performance.now();
  isDone = work.next().done ?? false;
  longest = Math.max(longest, performance.now() - started);
}
figure('50,000 pods: longest run between two pauses', longest, { unit: 'ms', atMost: 250 });
