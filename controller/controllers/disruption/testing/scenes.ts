import { MINUTE } from '../../../../policies/model/duration.js';
import { LABEL } from '../../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../../policies/providers/aws/labels.js';
import { pool, requirement } from '../../../../policies/testing/objects.js';
import { Simulation } from './simulation.js';

/** Amd64 c, m and r types of two generations, of these sizes. */
export function generalPool(
  name: string,
  {
    capacityTypes = ['on-demand'],
    cpus = [2, 4, 8],
    makers = ['amd', 'intel'],
    disruption = {},
    ...more
  } = {},
) {
  const requirements = [
    requirement(LABEL.capacityType, 'In', ...capacityTypes),
    requirement(EC2_LABEL.category, 'In', 'c', 'm', 'r'),
    requirement(EC2_LABEL.generation, 'In', '5', '6'),
    requirement(EC2_LABEL.cpuManufacturer, 'In', ...makers),
    requirement(EC2_LABEL.cpu, 'In', ...cpus.map(String)),
  ];
  const settings = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }], ...disruption };
  return pool(name, { requirements, disruption: settings, ...more });
}

/** The pool with a new label in its template, so that all its nodes have drifted. */
export function revised(nodePool, revision = 'next') {
  const template = { ...nodePool.spec.template, metadata: { labels: { revision } } };
  return { ...nodePool, spec: { ...nodePool.spec, template } };
}

/** Runs `step` and lets the nodes that it needs come up, with disruption off. */
export async function grow(simulation: Simulation, step: () => void) {
  simulation.disrupts = false;
  step();
  await simulation.runFor(2 * MINUTE);
  simulation.disrupts = true;
}

/** One 8-CPU node with 2 replicas of `api` left of 7, which a node of a quarter the size would hold. */
export async function oversizedNode({ poolOptions = {}, replicas = 2, ...workload } = {}) {
  const simulation = new Simulation(1);
  simulation.setPool(generalPool('default', { ...poolOptions, cpus: [8] }));
  await grow(simulation, () => simulation.deploy('api', 7, { cpu: '900m', memory: '1Gi' }, workload));
  simulation.setPool(generalPool('default', poolOptions));
  await grow(simulation, () => simulation.scale('api', replicas));
  return simulation;
}
