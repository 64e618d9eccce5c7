// kube-scheduler, not Banister, binds the pods. This measures what its choices do to the planned bill.
import { expect, test } from '@jest/globals';
import { mixOf, MIX_LABEL } from '../../controller/plan/testing/mixes.js';
import { banister } from '../../cli/testing/banister.js';
import { billOf, CLAIMS, conditionIn } from '../support/fleet.js';
import { eventually, type Json, nodeClass, useCluster } from '../support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
const mixes = Array.from({ length: 20 }, (_, index) => mixOf(index + 1, false));
const PATIENCE = { timeoutMs: 180_000 };

const keyOf = ({ metadata }: Json): string => `${metadata.namespace}/${metadata.name}`;
const items = async (path: string): Promise<Json[]> => (await cluster.api('GET', path)).items;
const podsOf = (claim: Json): string[] => claim.metadata.annotations['banister.dev/planned-pods'].split(',');
const live = (...args: string[]) => banister([...args, '--kubeconfig', cluster.kubeconfig]);

/** The claims that were made for a pod that already had one. */
function secondLaunches(claims: Json[]): Json[] {
  const seen = new Set<string>();
  const byAge = claims.toSorted((a, b) =>
    a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp),
  );
  return byAge.filter((claim) => {
    const isRepeat = podsOf(claim).some((pod) => seen.has(pod));
    for (const pod of podsOf(claim)) seen.add(pod);
    return isRepeat;
  });
}

async function createMixes(): Promise<void> {
  await cluster.apply([nodeClass(), ...mixes.flatMap(({ pools }) => pools)]);
  await Promise.all(
    mixes.map(async ({ name, pods }) => {
      await cluster.createNamespace(name);
      for (const { metadata, spec } of pods) {
        const pod = { metadata: { name: metadata.name, labels: metadata.labels }, spec };
        // A namespace takes pods once it has its ServiceAccount.
        await eventually(() => cluster.api('POST', `/api/v1/namespaces/${name}/pods`, pod));
      }
    }),
  );
  await eventually(
    async () => (await items('/api/v1/pods')).every((pod) => conditionIn(pod, 'PodScheduled')),
    PATIENCE,
  );
}

test('the real scheduler binds every pod that the plan placed, for about the planned bill', async () => {
  await createMixes();
  const plan = JSON.parse((await live('plan', '-o', 'json')).stdout);
  const placed = new Set<string>(plan.nodeClaims.flatMap(({ pods }: Json) => pods));
  expect(placed.size).toBeGreaterThan(0.85 * mixes.flatMap(({ pods }) => pods).length);

  await cluster.startController();
  await eventually(async () => {
    const waiting = (await items('/api/v1/pods')).filter(
      (pod) => placed.has(keyOf(pod)) && !pod.spec.nodeName,
    );
    if (waiting.length > 0) throw new Error(`unbound: ${waiting.map(keyOf).join(', ')}`);
  }, PATIENCE);
  const claims = await eventually(async () => {
    const all = await items(CLAIMS);
    return all.every((claim) => conditionIn(claim, 'Launched')?.status === 'True') && all;
  });

  const second = secondLaunches(claims);
  const relaunched = new Set(second.map(({ metadata }) => metadata.labels[MIX_LABEL]));
  const ratio = billOf(claims) / plan.pricePerHour;
  process.stdout.write(
    `${placed.size} pods on ${claims.length} nodes. Second launches: ${second.length}, in ${relaunched.size} of ` +
      `${mixes.length} mixes. Bill after binding over planned bill: ${ratio.toFixed(3)}.\n`,
  );
  expect(ratio).toBeLessThanOrEqual(1.05);
  // The scheduler may take a planned node for another pod, but that must stay rare.
  expect(relaunched.size).toBeLessThanOrEqual(2);
  expect(second.length).toBeLessThanOrEqual(0.03 * claims.length);
}, 400_000);

test('explain says why a node was made, and where a pod is', async () => {
  const [claim] = (await items(CLAIMS)).filter(({ status }) => status.nodeName);
  const node = await live('explain', `node/${claim.status.nodeName}`);
  expect(node.stdout).toContain(podsOf(claim)[0]);
  expect(node.stdout).toMatch(/Chose .* at \$[\d.]+ an hour.*Also allowed: /);
  expect((await live('explain', `pod/${podsOf(claim)[0]}`)).stdout).toMatch(/is bound to node /);
});
