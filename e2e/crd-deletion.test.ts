// Each recovery runs the commands of docs/runbooks.md as they stand there.
import { readFileSync } from 'node:fs';
import { afterEach, expect, test } from '@jest/globals';
import { packagePath } from '../cli/package-files.js';
import { isTainted, ofTypes } from './support/disruption.js';
import { CLAIMS, conditionIn, Fleet, namesOf, POOLS, QUICK } from './support/fleet.js';
import { type BanisterProcess, eventually, nodeClass, useCluster } from './support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
const RUNBOOK = readFileSync(packagePath('docs', 'runbooks.md'), 'utf8');
const FLAGS = [QUICK, '--lease-seconds=5'];
const [CLAIM_CRD, POOL_CRD] = ['nodeclaims.karpenter.sh', 'nodepools.karpenter.sh'];
let controller: BanisterProcess;

afterEach(() => controller.stop());

function fromRunbook(command: string, name = '') {
  expect(RUNBOOK).toContain(`kubectl ${command}`);
  return cluster.kubectl(command.replace('NAME', name).replaceAll("'", '').split(' '));
}

const poolOf = (fleet: Fleet) => fleet.pool({ requirements: ofTypes('on-demand', 'm5.large') });
const deleteCrd = (name: string) => cluster.kubectl(['delete', 'crd', name, '--wait=false']);
const untilGone = (name: string) =>
  eventually(async () => !(await cluster.kubectl(['get', 'crd', '-o', 'name'])).includes(name));

async function reinstall(name: string) {
  await untilGone(name);
  await cluster.kubectl(['create', '-f', packagePath('manifests', 'crds', `${name}.yaml`)]);
  await cluster.kubectl(['wait', '--for=condition=Established', `crd/${name}`]);
}

/** Two nodes with a pod each, and a check that all of them are still as they were. */
async function running(name: string) {
  const fleet = new Fleet(cluster, name);
  controller = await cluster.startController({ flags: FLAGS });
  const app = fleet.deployment({ replicas: 2, requests: { cpu: '1200m', memory: '1Gi' } });
  await cluster.apply([nodeClass(), poolOf(fleet), app]);
  const pods = namesOf(await fleet.running(2));
  await fleet.claimsThatAre('Initialized', 2);
  const [nodes, instances] = [namesOf(await fleet.nodes()), await fleet.instances()];
  async function expectUntouched() {
    const listings = () =>
      controller.metric('karpenter_cloudprovider_duration_seconds_count', { method: 'List' });
    const before = await listings();
    await eventually(async () => (await listings()) >= before + 2);
    expect(await fleet.instances()).toEqual(instances);
    const inService = (await fleet.nodes()).filter((it) => !isTainted(it) && !it.metadata.deletionTimestamp);
    expect(namesOf(inService)).toEqual(nodes);
    expect(namesOf(await fleet.running(2))).toEqual(pods);
  }
  return { fleet, nodes, expectUntouched };
}

async function replaceKept(fleet: Fleet, nodes: string[]) {
  await eventually(async () => (await controller.metric('banister_kept_nodes')) === 2);
  const listed = await fromRunbook('get nodes -l banister.dev/kept');
  for (const node of nodes) {
    expect(listed).toContain(node);
    await fromRunbook('delete node NAME', node);
    await fleet.running(2);
  }
  await fleet.claimsThatAre('Initialized', 2);
  expect(await fleet.instances()).toHaveLength(2);
  expect(await controller.metric('banister_kept_nodes')).toBe(0);
  await remove(fleet);
}

async function remove(fleet: Fleet) {
  await cluster.kubectl(['delete', 'deployment', fleet.name]);
  await cluster.api('DELETE', `${POOLS}/${fleet.name}`);
  // The garbage collector takes up to 30 s to learn of a new CRD.
  await cluster.api('DELETE', CLAIMS);
  await fleet.gone();
}

test('nodes outlast the NodeClaim CRD and a restart, and the runbook replaces them', async () => {
  const { fleet, nodes, expectUntouched } = await running('claims');
  await deleteCrd(CLAIM_CRD);
  await untilGone(CLAIM_CRD);
  await expectUntouched();
  await controller.kill();
  await reinstall(CLAIM_CRD);
  await controller.restart();
  await expectUntouched();
  await replaceKept(fleet, nodes);
}, 180_000);

test('nodes outlast the NodePool CRD, even if it is back before the controller is', async () => {
  const { fleet, nodes, expectUntouched } = await running('pools');
  await controller.stop();
  await deleteCrd(POOL_CRD);
  await reinstall(POOL_CRD);
  await controller.restart();
  await eventually(async () => (await fleet.claims()).length === 0, { timeoutMs: 120_000 });
  await expectUntouched();
  await cluster.apply([poolOf(fleet)]);
  await replaceKept(fleet, nodes);
}, 240_000);

test('nodes and NodeClaims outlast the node class CRD', async () => {
  const { fleet, expectUntouched } = await running('classes');
  const crd = 'ec2nodeclasses.karpenter.k8s.aws';
  const poolIs = (status: string) =>
    eventually(
      async () => conditionIn(await cluster.api('GET', `${POOLS}/classes`), 'Ready').status === status,
    );
  await deleteCrd(crd);
  await poolIs('False');
  await expectUntouched();
  await fromRunbook(`patch ec2nodeclass NAME --type merge -p '{"metadata":{"finalizers":null}}'`, 'default');
  await reinstall(crd);
  await cluster.apply([nodeClass()]);
  await poolIs('True');
  await expectUntouched();
  await fleet.claimsThatAre('Initialized', 2);
  await remove(fleet);
}, 180_000);

test('a controller that may not read CRDs keeps the nodes too, and still drains them afterwards', async () => {
  const { fleet, nodes, expectUntouched } = await running('blind');
  const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/banister-controller-active-simulated';
  const { rules } = await cluster.api('GET', path);
  const others = rules.filter(({ apiGroups }) => !apiGroups.includes('apiextensions.k8s.io'));
  expect(others).toHaveLength(rules.length - 1);
  await cluster.api('PATCH', path, { rules: others });
  await deleteCrd(CLAIM_CRD);
  await reinstall(CLAIM_CRD);
  await expectUntouched();
  await replaceKept(fleet, nodes);
}, 180_000);
