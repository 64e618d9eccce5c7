// What a policy adds to creating a pod through the real API server.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import { eventually } from '../../cli/sandbox/wait.js';
import { pod, policy } from '../support/builders.js';
import { Cluster, type Json } from '../support/cluster.js';
import { podsFor } from './admission/reviews.js';
import { POD_RULES } from './admission/servers.js';
import { figure, median } from './report.js';

const ROUNDS = 5;
const NAMESPACES = ['shop', 'batch-etl'];
const SIDES = {
  'a ValidatingAdmissionPolicy': readFileSync(
    packagePath('e2e/bench/admission/validating-admission-policy.yaml'),
    'utf8',
  ),
  Banister: stringify(policy('measured', POD_RULES)),
};

const pods = podsFor(300, (index) => NAMESPACES[index % NAMESPACES.length]!);
const cluster = await new Cluster().start();
try {
  for (const name of NAMESPACES) {
    await cluster.createNamespace(name);
    await cluster.api('POST', `/api/v1/namespaces/${name}/serviceaccounts`, {
      metadata: { name: 'default' },
    });
  }
  await cluster.startWebhook();
  const plain: number[] = [];
  const added = new Map(Object.keys(SIDES).map((side) => [side, [] as number[]]));
  let agreed: boolean[] | undefined;
  for (let round = 0; round <= ROUNDS; round++) {
    plain.push((await createAll()).millis);
    for (const [side, manifests] of Object.entries(SIDES)) {
      const { millis, verdicts } = await under(manifests, createAll);
      assert.deepEqual(verdicts, (agreed ??= verdicts), `${side} gives other verdicts`);
      added.get(side)!.push(millis - plain[round]!);
    }
  }
  assert.ok(agreed?.includes(true) && agreed.includes(false));
  // The first round only warms up.
  figure('Creating a pod with no policy', plain.slice(1), { unit: 'ms' });
  for (const [side, millis] of added) figure(`Added by ${side}`, millis.slice(1), { unit: 'ms' });
} finally {
  await cluster.stop();
}

async function under<Result>(manifests: string, measure: () => Promise<Result>): Promise<Result> {
  const violator = pod('probe', { namespace: 'shop', requests: {} });
  await cluster.apply(manifests);
  await eventually(async () => !(await create(violator)));
  const result = await measure();
  await cluster.kubectl(['delete', '-f', '-'], manifests);
  await eventually(() => create(violator));
  return result;
}

/** One at a time. The median is of the pods that were stored, since a refusal skips etcd. */
async function createAll(): Promise<{ millis: number; verdicts: boolean[] }> {
  const [waits, verdicts]: [number[], boolean[]] = [[], []];
  for (const each of pods) {
    const startedAt = performance.now();
    const isStored = await create(each);
    if (isStored) waits.push(performance.now() - startedAt);
    verdicts.push(isStored);
  }
  return { millis: median(waits), verdicts };
}

async function create({ metadata: { namespace, labels, annotations }, spec }: Json): Promise<boolean> {
  try {
    await cluster.api('POST', `/api/v1/namespaces/${namespace}/pods`, {
      metadata: { generateName: 'app-', labels, annotations },
      spec,
    });
    return true;
  } catch (error) {
    if (!/\[(sized-pods|spot-for-batch)\]/.test(String(error))) throw error;
    return false;
  }
}
