// How near the planner's price comes to the best that there could be, and how it spreads pods, on seeded clusters.
import { lowerBound } from '../../controller/plan/lower-bound.js';
import { provision } from '../../controller/plan/provision.js';
import { readCluster } from '../../controller/plan/read-cluster.js';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import { priceOf } from '../../controller/plan/testing/builders.js';
import * as shapes from '../../controller/plan/testing/shapes.js';
import { constrainedWorkload, packingWorkload } from '../../controller/plan/testing/workloads.js';
import { finish } from '../../controller/plan/work.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { figure, median, ratio } from './report.js';

/** The share on one node is of workloads with at least this many replicas. */
const LEAST_REPLICAS = 3;
const LARGE_WORKLOAD = 30;

function planned(objects: KubeObject[]) {
  const snapshot = snapshotOf(objects);
  for (let pass = 0; pass < 2; pass++) globalThis.gc?.({ type: 'minor' });
  const before = process.cpuUsage();
  const plan = provision(snapshot);
  const { user, system } = process.cpuUsage(before);
  if (plan.launches.flatMap((launch) => launch.pods).length !== snapshot.pods.length)
    throw new Error('Some pods got no node.');
  return { plan, price: priceOf(plan), ms: (user + system) / 1000 };
}

function boundOf(objects: KubeObject[]): number {
  const snapshot = snapshotOf(objects);
  return lowerBound(finish(readCluster(snapshot)), snapshot.pods);
}

interface Shape {
  name: string;
  seeds: number;
  make(seed: number): KubeObject[];
  /** What the price is divided by, if not the lower bound. */
  beside?: [name: string, price: (seed: number) => number];
  target?: number;
  /** The same shape at a tenth of the size. */
  tenth?(seed: number): KubeObject[];
}

const SHAPES: Shape[] = [
  { name: '50 mixed pods', seeds: 30, make: (seed) => packingWorkload(seed, 50), target: 1.1 },
  { name: '500 mixed pods', seeds: 20, make: (seed) => packingWorkload(seed, 500), target: 1.02 },
  { name: '5,000 mixed pods', seeds: 6, make: (seed) => packingWorkload(seed, 5000), target: 1.01 },
  {
    name: '100 tainted team pools of 50 pods',
    seeds: 5,
    make: (seed) => shapes.teamPools(seed, 100),
    beside: ['100 times one pool', (seed) => 100 * planned(shapes.teamPools(seed, 1)).price],
    target: 1.03,
    tenth: (seed) => shapes.teamPools(seed, 10),
  },
  {
    name: '150 pairs of web and cache',
    seeds: 7,
    make: (seed) => shapes.webAndCachePairs(seed, 150),
    beside: [
      'the pods merged',
      (seed) => planned(shapes.webAndCachePairs(seed, 150, { merged: true })).price,
    ],
    target: 1.1,
    tenth: (seed) => shapes.webAndCachePairs(seed, 15),
  },
  {
    name: '100 weighted pools of 64 CPUs, 5,000 pods',
    seeds: 5,
    make: (seed) => shapes.weightedPools(seed, 100),
    tenth: (seed) => shapes.weightedPools(seed, 10),
  },
  { name: '50 tiny pods', seeds: 10, make: (seed) => shapes.tinyPods(seed, 50) },
  {
    name: 'The same tiny pods',
    seeds: 10,
    make: (seed) => shapes.tinyPods(seed, 50),
    beside: ['the cheapest whole nodes', (seed) => shapes.cheapestWholeNodes(shapes.tinyPods(seed, 50))],
  },
  { name: 'One service of 300 on spot', seeds: 10, make: (seed) => shapes.oneServiceOnSpot(seed, 300) },
  { name: '60 large pods, in threes', seeds: 10, make: (seed) => shapes.largePods(seed, 20) },
  {
    name: '1,000 pods with spreads and anti-affinity',
    seeds: 10,
    make: (seed) => constrainedWorkload(seed, 20),
  },
];

const mean = (values: number[]) => values.reduce((total, value) => total + value) / values.length;
const wanted = new RegExp(process.env.SHAPES ?? '');

for (const shape of SHAPES.filter(({ name }) => wanted.test(name))) {
  const [beside, priceBeside] = shape.beside ?? ['the bound', (seed) => boundOf(shape.make(seed))];
  const runs = Array.from({ length: shape.seeds }, (_, index) => {
    const tenth = shape.tenth && planned(shape.tenth(index + 1)).ms;
    const run = planned(shape.make(index + 1));
    return { ...run, tenth, ratio: run.price / priceBeside(index + 1) };
  });
  console.log(` ${shape.name}`);
  const above = runs.map((run) => (run.ratio - 1) * 100);
  const atMost = shape.target && Math.round((shape.target - 1) * 100);
  figure(`price above ${beside}, mean of ${shape.seeds} seeds`, mean(above), { unit: '%', atMost });
  figure('the same, worst seed', Math.max(...above), { unit: '%' });
  figure(
    'nodes',
    runs.map(({ plan }) => plan.launches.length),
  );
  figure(
    'zones used',
    runs.map(({ plan }) => shapes.zonesOf(plan)),
  );
  for (const least of [LEAST_REPLICAS, LARGE_WORKLOAD]) {
    const shares = runs
      .flatMap(({ plan }) => shapes.sharesOnOneNode(plan, least))
      .map((share) => share * 100);
    if (shares.length === 0) continue;
    const label = `share of a workload of ${least} or more on one node`;
    figure(`${label}: largest`, Math.max(...shares), { unit: '%' });
    figure(`${label}: median`, median(shares), { unit: '%' });
    figure(
      `workloads of ${least} or more with most on one node`,
      mean(shares.map((share) => (share > 50 ? 100 : 0))),
      { unit: '%' },
    );
  }
  if (!shape.tenth) continue;
  figure(
    'CPU',
    runs.map(({ ms }) => ms),
    { unit: 'ms' },
  );
  ratio(
    'CPU over that of a tenth',
    runs.map(({ ms }) => ms),
    runs.map(({ tenth }) => tenth!),
    { atMost: 12 },
  );
}
