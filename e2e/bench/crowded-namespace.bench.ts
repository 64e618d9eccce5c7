// How long a write waits for its admission, and what the webhook reads for it, as its namespace grows.
import assert from 'node:assert/strict';
import { putInForce } from '../support/admission.js';
import { deployment, disruptionBudget, policy } from '../support/builders.js';
import { Cluster, type Json } from '../support/cluster.js';
import { crowdedNamespace } from '../support/crowded-namespace.js';
import { TcpProxy } from '../support/tcp-proxy.js';
import { figure, median, ratio } from './report.js';

const SIZES = [20, 200];
const ROUNDS = 11;
const RULES = [
  { name: 'drainable', drainablePDB: {} },
  { name: 'covered', requirePDB: { onCreate: 'Deny' } },
];
const WRITES: [label: string, isAllowed: boolean, make: (namespace: string) => Json][] = [
  ['A good PDB', true, (namespace) => disruptionBudget('new', { maxUnavailable: 1 }, namespace)],
  ['A bad PDB', false, (namespace) => disruptionBudget('new', { maxUnavailable: 0 }, namespace)],
  ['A Deployment with no PDB', false, (namespace) => deployment('new', { namespace, replicas: 3 })],
];

const cluster = await new Cluster().start();
const proxy = await new TcpProxy(() => Number(new URL(cluster.plane.url).port)).start();
try {
  for (const deployments of SIZES)
    await crowdedNamespace(cluster, `of-${deployments}`, { deployments, revisions: 10 });
  const kubeconfig = await cluster.kubeconfigFor('webhook', { server: proxy.url });
  await cluster.startWebhook({ kubeconfig, flags: ['--audit-interval-seconds=3600'] });
  await putInForce(cluster, policy('measured', RULES));
  await cluster.kubectl([
    'wait',
    '--for=jsonpath={.status.audit}',
    '--timeout=5m',
    'guardrailpolicy/measured',
  ]);
  for (const [label, isAllowed, make] of WRITES) {
    const sides = SIZES.map((size) => ({ size, waits: [] as number[], read: [] as number[] }));
    for (let round = 0; round < ROUNDS; round++) {
      for (const { size, waits, read } of sides) {
        const [startedAt, bytes] = [performance.now(), proxy.answeredBytes];
        assert.equal(await dryRun(make(`of-${size}`)), isAllowed);
        waits.push(performance.now() - startedAt);
        read.push((proxy.answeredBytes - bytes) / 1000);
      }
    }
    for (const { size, waits, read } of sides) {
      figure(`${label}, among ${size} Deployments`, waits, { unit: 'ms' });
      figure('  read from the API server', median(read), { unit: 'KB' });
    }
    ratio('  the larger wait over the smaller', sides[1]!.waits, sides[0]!.waits, { atMost: 1.5 });
  }
} finally {
  proxy.close();
  await cluster.stop();
}

async function dryRun(object: Json): Promise<boolean> {
  const { apiVersion, kind, metadata } = object;
  const path = `/apis/${apiVersion}/namespaces/${metadata.namespace}/${kind.toLowerCase()}s?dryRun=All`;
  try {
    await cluster.api('POST', path, object);
    return true;
  } catch (error) {
    if (!String(error).includes('denied the request')) throw error;
    return false;
  }
}
