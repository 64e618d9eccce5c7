import type { KubeObject, Node, Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { count, formatDollars } from '../../../policies/model/wording.js';
import { DEFAULT_PROVIDER } from '../../../policies/providers/index.js';
import { example, type Stage } from './stage.js';

/** Of `manifests/examples/app.yaml`. */
const REPLICAS = 6;

export async function showScaleUp(stage: Stage): Promise<void> {
  stage.heading("4. The app's pods are Pending until a pool lets the controller launch nodes");
  await untilAllPodsAre(stage, 'Pending');
  await stage.show('get', 'pods');
  await stage.show('apply', '-f', example('pool.yaml'));
  const pods = await untilAllPodsAre(stage, 'Running');
  await stage.show(
    'get',
    'pods',
    '-o',
    'custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName',
  );

  const nodes = await list<Node>(stage, 'nodes');
  const total = nodes.reduce((sum, node) => sum + hourlyPrice(node), 0);
  process.stdout.write('\n');
  for (const node of nodes) stage.print(describeNode(node, pods));
  stage.print(
    `${count(nodes.length, 'simulated node')}: ${formatDollars(total)} an hour at list prices`,
    'green',
  );
}

export async function showScaleDown(stage: Stage): Promise<void> {
  stage.heading('5. The app scales to zero, and the empty nodes go');
  await stage.show('scale', 'deployment/web', '--replicas=0');
  stage.print('Waiting for consolidateAfter, and for the check that the nodes stay empty...', 'dim');
  await stage.until('the nodes to go', async () => (await list(stage, 'nodes,nodeclaims')).length === 0);
  stage.print('No node and no NodeClaim is left.', 'green');
}

function untilAllPodsAre(stage: Stage, phase: string): Promise<Pod[]> {
  return stage.until(`${REPLICAS} pods to be ${phase}`, async () => {
    const pods = await list<Pod>(stage, 'pods');
    return pods.length === REPLICAS && pods.every((pod) => pod.status?.phase === phase) && pods;
  });
}

async function list<T extends KubeObject>(stage: Stage, resources: string): Promise<T[]> {
  return (await stage.sandbox.kubectl.get<{ items: T[] }>(resources)).items;
}

function describeNode(node: Node, pods: Pod[]): string {
  const { name, labels = {} } = node.metadata;
  const hosted = pods.filter((pod) => pod.spec.nodeName === name).length;
  const offering = [LABEL.instanceType, LABEL.zone, LABEL.capacityType].map((key) => labels[key]);
  return [name, ...offering, count(hosted, 'pod'), `${formatDollars(hourlyPrice(node))} an hour`].join('  ');
}

function hourlyPrice({ metadata: { name, labels = {} } }: Node): number {
  const type = DEFAULT_PROVIDER.offlineMarket().types.find(
    ({ spec }) => spec.name === labels[LABEL.instanceType],
  );
  const offering = type?.offerings.find(
    ({ zone, capacityType }) => zone === labels[LABEL.zone] && capacityType === labels[LABEL.capacityType],
  );
  if (!offering) throw new Error(`node ${name} is of no offering in the catalog`);
  return offering.price;
}
