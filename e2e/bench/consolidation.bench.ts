// A cluster of 500 nodes loses half its pods at random. The real planner and move logic then run on a virtual
// clock, with a model of kube-scheduler that does not follow their plans, until moves stop.
import {
  largeCluster,
  loseHalfThePods,
} from '../../controller/controllers/disruption/testing/large-cluster.js';
import type { Simulation } from '../../controller/controllers/disruption/testing/simulation.js';
import { sum } from '../../policies/model/collections.js';
import { provision } from '../../controller/plan/provision.js';
import { MINUTE } from '../../policies/model/duration.js';
import { figure } from './report.js';

const NODES = 500;
const QUIET = 10 * MINUTE;
const LONGEST = 90 * MINUTE;

function freshPrice({ cluster }: Simulation): number {
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] };
  const pods = [...cluster.pods.values()].map((pod) => ({
    ...pod,
    spec: { ...pod.spec, nodeName: undefined },
    status,
  }));
  const plan = provision({ ...(cluster.snapshot() as object), pods, nodes: [], nodeClaims: [] } as never);
  if (plan.unschedulable.length > 0) throw new Error('the fresh plan left pods out');
  return sum(plan.launches, ({ pricePerHour }) => pricePerHour);
}

const simulation = await largeCluster(1, NODES);
const { cluster } = simulation;
cluster.timings.disruptionPoll = MINUTE;
figure('nodes at first', cluster.nodes.size);
loseHalfThePods(simulation);
const [fresh, start] = [freshPrice(simulation), cluster.time];
figure('pods left', cluster.pods.size);
figure('price over a fresh plan, before', simulation.price / fresh, { unit: '×' });

let lastBusy = start;
while (cluster.time - lastBusy < QUIET && cluster.time - start < LONGEST) {
  await simulation.step();
  if (!simulation.isAtRest) lastBusy = cluster.time;
}
figure('price over a fresh plan, at the end', simulation.price / fresh, { unit: '×', atMost: 1.05 });
figure('nodes at the end', cluster.nodes.size);
figure('evictions', cluster.evictions);
figure('evictions for each pod', cluster.evictions / cluster.pods.size);
figure('time to rest, on the virtual clock', (lastBusy - start) / MINUTE, { unit: 'min' });
// The run ends before its time limit only if the cluster came to rest.
figure('time at rest at the end', (cluster.time - lastBusy) / MINUTE, {
  unit: 'min',
  atLeast: QUIET / MINUTE,
});
