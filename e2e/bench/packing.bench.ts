// How near the planner's price comes to the bound that no plan can beat, on seeded workloads.
import { lowerBound } from '../../controller/plan/lower-bound.js';
import { provision } from '../../controller/plan/provision.js';
import { readCluster } from '../../controller/plan/read-cluster.js';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import { priceOf } from '../../controller/plan/testing/builders.js';
import { packingWorkload } from '../../controller/plan/testing/workloads.js';
import { finish } from '../../controller/plan/work.js';
import { figure } from './report.js';

const SIZES = [
  { pods: 50, seeds: 30, target: 1.1 },
  { pods: 500, seeds: 20, target: 1.02 },
  { pods: 5000, seeds: 6, target: 1.01 },
];

const mean = (values: number[]) => values.reduce((total, value) => total + value) / values.length;

for (const { pods, seeds, target } of SIZES) {
  const runs = Array.from({ length: seeds }, (_, seed) => {
    const snapshot = snapshotOf(packingWorkload(seed + 1, pods));
    const plan = provision(snapshot);
    if (plan.launches.flatMap((launch) => launch.pods).length !== pods)
      throw new Error('Some pods got no node.');
    const bound = lowerBound(finish(readCluster(snapshot)), snapshot.pods);
    return { ratio: priceOf(plan) / bound, density: pods / plan.launches.length };
  });
  const above = runs.map(({ ratio }) => (ratio - 1) * 100);
  const atMost = Math.round((target - 1) * 100);
  figure(`${pods} pods: price above the lower bound, mean of ${seeds} seeds`, mean(above), {
    unit: '%',
    atMost,
  });
  figure(`${pods} pods: the same, seed by seed`, above, { unit: '%' });
  figure(
    `${pods} pods: pods on a node`,
    runs.map(({ density }) => density),
    { atLeast: 8 },
  );
}
