// From Unschedulable to NodeClaim on a real control plane, with the controller's default time of quiet.
import { eventually } from '../../cli/sandbox/wait.js';
import { inParallel } from '../../controller/operator/running.js';
import { DEFAULT_TIMINGS } from '../../controller/operator/timings.js';
import { plannedPods } from '../../controller/plan/node-claims.js';
import { isUnschedulable } from '../../controller/plan/state/waiting.js';
import { KubeClient, RESOURCES, silentLogger, WatchCache } from '../../kube/index.js';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import type { Pod } from '../../policies/model/kubernetes.js';
import { keyOf } from '../../policies/model/objects.js';
import type { BanisterProcess } from '../support/banister-process.js';
import { nodeClass, pod } from '../support/builders.js';
import { Cluster } from '../support/cluster.js';
import { Fleet, injectFaults, PODS } from '../support/fleet.js';
import { figure } from './report.js';

const COUNT = 1000;
const ROUNDS = 3;

const cluster = await new Cluster().start({
  components: ['scheduler'],
  flags: { scheduler: ['--kube-api-qps=1000', '--kube-api-burst=2000'] },
});
const client = await KubeClient.connect({ kubeconfig: cluster.kubeconfig });
const watching = new AbortController();
const claims = new WatchCache<NodeClaim>(client, RESOURCES.nodeClaims, { logger: silentLogger });
const markedAt = new Map<string, number>();
const claimedAt = new Map<string, number>();

async function watch(): Promise<void> {
  const pods = new WatchCache<Pod>(client, RESOURCES.pods, { logger: silentLogger });

  pods.onChange((seen) => {
    if (seen && isUnschedulable(seen) && !markedAt.has(keyOf(seen)))
      markedAt.set(keyOf(seen), performance.now());
  });
  claims.onChange((claim, previous) => {
    if (claim && !previous) for (const key of plannedPods(claim)) claimedAt.set(key, performance.now());
  });
  await Promise.all([pods.start(watching.signal), claims.start(watching.signal)]);
}

/** Milliseconds from when the batch window closed to the first and the last claim, and the number of claims. */
async function scaleUp(fleet: Fleet, controller: BanisterProcess): Promise<Record<string, number>> {
  await cluster.apply([fleet.pool()]);
  const pods = Array.from({ length: COUNT }, (_, index) =>
    pod(
      `${fleet.name}-${index}`,
      fleet.placed({
        requests: { cpu: `${250 * (1 + (index % 8))}m`, memory: `${512 * (1 + (index % 5))}Mi` },
      }),
    ),
  );
  const keys = pods.map(keyOf);
  await inParallel(pods, 16, (object) => cluster.api('POST', PODS, object));
  await eventually(() => keys.every((key) => markedAt.has(key)));
  await eventually(
    async () => (await controller.metric('banister_pending_pods', { reason: 'NodeStarting' })) === COUNT,
  );
  const { length } = await fleet.claims();
  await eventually(
    () => claims.list().filter(({ metadata }) => metadata.name!.startsWith(fleet.name)).length === length,
  );
  const closedAt = Math.max(...keys.map((key) => markedAt.get(key)!)) + DEFAULT_TIMINGS.batchIdle;
  const waits = keys.flatMap((key) => claimedAt.get(key) ?? []).map((time) => time - closedAt);
  if (Math.min(...waits) < 0) throw new Error('The pods were marked in more than one window.');
  return { first: Math.min(...waits), last: Math.max(...waits), claims: length };
}

try {
  await cluster.apply([nodeClass()]);
  // Nodes that join would set the scheduler and the simulated kubelets to work on the same cores.
  await injectFaults(cluster, { neverJoin: '*' });
  // Making the pods can take longer than the usual longest window.
  const controller = await cluster.startController({ flags: ['--timings=replan=2s,batchMax=2m'] });
  await watch();
  const rounds: Record<string, number>[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push(await scaleUp(new Fleet(cluster, `round-${round}`), controller));
    await cluster.api('DELETE', PODS);
    await eventually(async () => (await controller.metric('banister_pending_pods')) === 0);
  }
  console.log(`From Unschedulable to NodeClaim, ${COUNT} pods`);
  const all = (name: string) => rounds.map((round) => round[name]!);
  figure('NodeClaims', all('claims'));
  figure('time beyond the batch window, to the first', all('first'), { unit: 'ms' });
  figure('time beyond the batch window, to the last', all('last'), { unit: 'ms' });
} catch (error) {
  console.error(cluster.recentLogs());
  throw error;
} finally {
  watching.abort();
  client.close();
  await cluster.stop();
}
