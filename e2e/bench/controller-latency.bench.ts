// From Unschedulable to NodeClaim on a real control plane, with the controller's default batch window.
import { eventually } from '../../cli/sandbox/wait.js';
import { plannedPods } from '../../controller/plan/claims.js';
import { isUnschedulable } from '../../controller/plan/cluster/waiting.js';
import { inParallel } from '../../controller/reconcile/running.js';
import { DEFAULT_TIMINGS } from '../../controller/reconcile/timings.js';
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

/** Milliseconds from when the last batch window closed to the last claim. */
async function scaleUp(fleet: Fleet, controller: BanisterProcess): Promise<number> {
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
  // A pod of a later window may fit on an earlier claim, and is then named on none.
  await eventually(
    async () => (await controller.metric('banister_pending_pods', { reason: 'NodeStarting' })) === COUNT,
  );
  const { length } = await fleet.claims();
  await eventually(
    () => claims.list().filter(({ metadata }) => metadata.name!.startsWith(fleet.name)).length === length,
  );
  const marks = keys.map((key) => markedAt.get(key)!);
  const { batchIdle, batchMax } = DEFAULT_TIMINGS;
  if (Math.max(...marks) - Math.min(...marks) > batchMax - batchIdle)
    console.log('  (the pods took more than one window to be marked)');
  return Math.max(...keys.flatMap((key) => claimedAt.get(key) ?? [])) - Math.max(...marks) - batchIdle;
}

try {
  await cluster.apply([nodeClass()]);
  // Nodes that join would set the scheduler and the simulated kubelets to work on the same cores.
  await injectFaults(cluster, { neverJoin: '*' });
  const controller = await cluster.startController({ flags: ['--timings=replan=2s'] });
  await watch();
  const beyond: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    beyond.push(await scaleUp(new Fleet(cluster, `round-${round}`), controller));
    await cluster.api('DELETE', PODS);
    await eventually(async () => (await controller.metric('banister_pending_pods')) === 0);
  }
  console.log(`From Unschedulable to NodeClaim, ${COUNT} pods`);
  figure('time beyond the batch window, to the last NodeClaim', beyond, { unit: 'ms' });
} catch (error) {
  console.error(cluster.recentLogs());
  throw error;
} finally {
  watching.abort();
  client.close();
  await cluster.stop();
}
