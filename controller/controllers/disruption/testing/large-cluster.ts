import { MINUTE } from '../../../../policies/model/duration.js';
import { workload } from '../../../../policies/testing/objects.js';
import { generalPool } from './scenes.js';
import { Simulation } from './simulation.js';

const CPUS = [100, 100, 250, 250, 500, 500, 1000, 1000, 1500, 2000, 4000];
const MIB_PER_MILLICORE = [1, 2, 2, 4, 4, 8];

/** About `nodes` full nodes, as the planner packs them, under the default budget of 10%. Disruption has not run. */
export async function largeCluster(seed: number, nodes: number, cpus = [2, 4, 8, 16]): Promise<Simulation> {
  const simulation = new Simulation(seed);
  const { cluster, random } = simulation;
  const pick = (items: number[]) => items[Math.floor(random() * items.length)];
  simulation.setPool(generalPool('default', { cpus, disruption: { budgets: [{ nodes: '10%' }] } }));
  const containers = [{ name: 'agent', resources: { requests: { cpu: '250m', memory: '512Mi' } } }];
  cluster.put(workload({ kind: 'DaemonSet', name: 'agent', spec: { containers } }));

  for (let wanted = nodes * Math.max(...cpus) * 965; wanted > 0;) {
    const [cpu, replicas] = [pick(CPUS), 8 + Math.floor(random() * 60)];
    const requests = { cpu: `${cpu}m`, memory: `${cpu * pick(MIB_PER_MILLICORE)}Mi` };
    simulation.deploy(cluster.unique('app'), replicas, requests, { maxUnavailable: Math.ceil(replicas / 4) });
    wanted -= cpu * replicas;
  }
  simulation.disrupts = false;
  do await simulation.runFor(MINUTE);
  while (!simulation.isAtRest);
  simulation.disrupts = true;
  return simulation;
}

/** Each pod goes with a chance of one half, and is not made again. */
export function loseHalfThePods(simulation: Simulation) {
  const { cluster, random } = simulation;
  for (const pod of [...cluster.pods.values()].filter(() => random() < 0.5)) {
    const { app } = pod.metadata.labels;
    cluster.drop(pod);
    simulation.scale(app, cluster.workloads.get(app).spec.replicas - 1);
  }
}
