// Both processes, with the default Lease, behind a proxy that holds back all that the API server sends.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { putInForce } from '../support/admission.js';
import { CLAIMS, Fleet } from '../support/fleet.js';
import {
  BANISTER_NAMESPACE,
  type BanisterProcess,
  deployment,
  eventually,
  nodeClass,
  policy,
  useCluster,
} from '../support/index.js';
import { TcpProxy } from '../support/tcp-proxy.js';
import { expectDenied, SIZED } from '../support/webhook-scenes.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
const fleet = new Fleet(cluster, 'late');
const PATIENT = { timeoutMs: 280_000 };
let proxy: TcpProxy;
let controller: BanisterProcess;
let webhook: BanisterProcess;

const termsOf = (process: BanisterProcess) => process.logs().match(/(started|stopped) leading/g);

beforeAll(async () => {
  await cluster.apply([nodeClass(), fleet.pool()]);
  proxy = await new TcpProxy(() => Number(new URL(cluster.plane.url).port)).start();
  const late = async (command: 'webhook' | 'controller') => ({
    kubeconfig: await cluster.kubeconfigFor(command, { server: proxy.url }),
  });
  webhook = await cluster.startWebhook(await late('webhook'));
  await eventually(() => termsOf(webhook) !== null);
  // One is leading when the delay begins, and the other has to start under it.
  proxy.delayMs = 2500;
  controller = await cluster.startController(await late('controller'));
});
afterAll(() => proxy.close());

test('the controller launches a node for a pod and drains it, in one term', async () => {
  await cluster.apply([fleet.deployment()]);
  const runningPod = (isWanted: (node: string) => boolean) =>
    eventually(async () => {
      const pods = await fleet.pods();
      return pods.find(({ spec, status }) => status.phase === 'Running' && isWanted(spec.nodeName)) ?? false;
    }, PATIENT);
  const first = await runningPod(() => true);
  const claims = await fleet.claimsThatAre('Ready', 1);

  await cluster.api('DELETE', `${CLAIMS}/${claims[0].metadata.name}`);
  await runningPod((node) => node !== first.spec.nodeName);
  await eventually(async () => {
    const left = await Promise.all([fleet.claims(), fleet.nodes(), fleet.instances(), fleet.pods()]);
    expect(left.map(({ length }) => length)).toEqual([1, 1, 1, 1]);
  }, PATIENT);
  expect(termsOf(controller)).toEqual(['started leading']);
});

test('the webhook takes up a policy and denies by it, in one term', async () => {
  await putInForce(cluster, policy('rules', [SIZED]));
  expectDenied(await cluster.tryApply([deployment('unsized', { requests: {} })]), 'sized-pods');
  expect(termsOf(webhook)).toEqual(['started leading']);
  const lease = await cluster.get('lease', '-n', BANISTER_NAMESPACE, 'banister-webhook');
  expect(lease.spec).toMatchObject({ leaseDurationSeconds: 15, leaseTransitions: 0 });
});
