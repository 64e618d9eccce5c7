// A change to a service comes as several objects, and each tool sends them in an order of its own.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { banister } from '../../cli/testing/banister.js';
import { installAddOns, POLICIES, preset, putInForce } from '../support/admission.js';
import { deployment, useCluster, type Json } from '../support/index.js';

const cluster = useCluster();

beforeAll(async () => {
  await installAddOns(cluster);
  await cluster.startWebhook();
});

interface Service {
  fewest: number;
  autoscaler: 'none' | 'hpa' | 'keda';
  pdb: object | undefined;
  /** A change of it is a release that renames the pods' second label, which the PDB selects too. */
  track: string;
}

const sized = fc.record({
  fewest: fc.integer({ min: 2, max: 6 }),
  autoscaler: fc.constantFrom('none', 'hpa', 'keda'),
  track: fc.constantFrom('blue', 'green'),
});
const withPdb = (choices: (fewest: number) => (object | undefined)[]) =>
  sized.chain((it) => fc.constantFrom(...choices(it.fewest)).map((pdb) => ({ ...it, pdb }) as Service));
const good = withPdb((fewest) => [
  { minAvailable: fewest - 1 },
  { minAvailable: fewest - 1 },
  { minAvailable: '50%' },
  { maxUnavailable: 1 },
]);
const bad = withPdb((fewest) => [
  { minAvailable: fewest },
  { minAvailable: '95%' },
  { maxUnavailable: 0 },
  { minAvailable: 0 },
  { maxUnavailable: '100%' },
  undefined,
]);
const single = fc.constant<Service>({ fewest: 1, autoscaler: 'none', pdb: undefined, track: 'blue' });
const start = fc.oneof(fc.constant(undefined), single, good);

function objectsOf(name: string, namespace: string, { fewest, autoscaler, pdb, track }: Service): Json[] {
  const metadata = { name, namespace };
  const workload = deployment(name, { namespace });
  workload.spec.replicas = autoscaler === 'none' ? fewest : undefined;
  workload.spec.template.metadata.labels.track = track;
  workload.spec.template.spec.containers[0].image = `example.test/app:${track}`;
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  return [
    workload,
    pdb && {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { ...pdb, selector: { matchLabels: { app: name, track } } },
    },
    autoscaler === 'hpa' && {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata,
      spec: { scaleTargetRef, minReplicas: fewest, maxReplicas: 9 },
    },
    autoscaler === 'keda' && {
      apiVersion: 'keda.sh/v1alpha1',
      kind: 'ScaledObject',
      metadata,
      spec: { scaleTargetRef, minReplicaCount: fewest, maxReplicaCount: 9 },
    },
  ].filter(Boolean);
}

const collectionOf = ({ apiVersion, kind, metadata }: Json) =>
  `/apis/${apiVersion}/namespaces/${metadata.namespace}/${kind.toLowerCase()}s`;
const pathOf = (object: Json) => `${collectionOf(object)}/${object.metadata.name}`;

async function write(object: Json, stored: Json[], query = ''): Promise<void> {
  if (!stored.some(({ kind }) => kind === object.kind))
    return cluster.api('POST', collectionOf(object) + query, object);
  const { metadata } = await cluster.api('GET', pathOf(object));
  await cluster.api('PUT', pathOf(object) + query, { ...object, metadata });
}

function permutations<Item>(items: Item[]): Item[][] {
  if (items.length < 2) return [items];
  return items.flatMap((item) =>
    permutations(items.filter((it) => it !== item)).map((rest) => [item, ...rest]),
  );
}

/** As Flux does: dry-runs all against what is stored, applies until one fails, and then prunes. */
async function change(stored: Json[], wanted: Json[]): Promise<'stored' | string> {
  try {
    for (const object of wanted) await write(object, stored, '?dryRun=All');
    for (const object of wanted) await write(object, stored);
  } catch (error) {
    return (error as Error).message;
  }
  for (const old of stored)
    if (!wanted.some(({ kind }) => kind === old.kind)) await cluster.api('DELETE', pathOf(old));
  return 'stored';
}

describe.each(['baseline', 'production'] as const)('under %s', (name) => {
  beforeAll(() => putInForce(cluster, preset(name)));
  afterAll(() => cluster.api('DELETE', POLICIES));

  /** Makes each change in every order, each time to a service of its own. */
  async function tryEveryOrder(namespace: string, end: fc.Arbitrary<Service>) {
    await cluster.createNamespace(namespace);
    const results = [];
    for (const [from, to] of fc.sample(fc.tuple(start, end), 12)) {
      for (const order of permutations([...objectsOf('', '', to).keys()])) {
        const service = `web-${results.length}`;
        const stored = from ? objectsOf(service, namespace, from) : [];
        expect(await change([], stored)).toBe('stored');
        const wanted = order.map((index) => objectsOf(service, namespace, to)[index]);
        results.push({ service, from, to, order, outcome: await change(stored, wanted) });
      }
    }
    const { stdout } = await banister([
      'audit',
      '--kubeconfig',
      cluster.kubeconfig,
      '-n',
      namespace,
      '-o',
      'json',
    ]);
    const findings = JSON.parse(stdout).findings.filter(({ rule }: Json) =>
      ['drainable', 'covered-by-pdb'].includes(rule),
    );
    return results.map((it) => ({
      ...it,
      isInAudit: findings.some(({ name }: Json) => name === it.service),
    }));
  }

  test('a good change ends stored, in every order, with nothing in the audit', async () => {
    const results = await tryEveryOrder(`good-${name}`, good);
    expect(results.length).toBeGreaterThan(30);
    expect(results.filter(({ outcome, isInAudit }) => outcome !== 'stored' || isInAudit)).toEqual([]);
  });

  test('a bad change ends refused or in the audit, in every order', async () => {
    const results = await tryEveryOrder(`bad-${name}`, bad);
    const isRefused = ({ outcome }: Json) => /403.*\[drainable\]/.test(outcome);
    expect(results.filter((it) => !isRefused(it) && !(it.outcome === 'stored' && it.isInAudit))).toEqual([]);
    expect(results.filter(isRefused)).toEqual(
      results.filter(({ to }) => (to.pdb as Json)?.maxUnavailable === 0),
    );
  });
});
