// Measures the cluster. Only the leader does, so that a sum over replicas counts nothing twice.
import type { Gauge } from 'prom-client';
import { whenAborted } from '../../../kube/index.js';
import { SECOND } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Container, Node, Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { createdAt, hasCondition, nameOf } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { addResources, parseResources, type Resources } from '../../../policies/model/resources.js';
import { providerOfMarket } from '../../../policies/providers/index.js';
import type { Context, Controller } from '../../operator/context.js';
import { catalogKeyOf } from '../../plan/state/snapshot.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { onChange, runWork } from '../../operator/running.js';
import type { Work } from '../../plan/work.js';
import { isKept } from '../termination/lost-crds.js';
import { measureDelays } from './delays.js';

export const clusterMetrics: Controller = async (context) => {
  const { metrics, signal } = context;
  // Each gauge asks for a measurement as it is scraped, and all of them share one.
  let measuring: Promise<void> | undefined;
  metrics.measureCluster = () =>
    (measuring ??= runWork(measure(context)).finally(() => (measuring = undefined)));
  timePodStartups(context);
  await whenAborted(signal);
  metrics.measureCluster = undefined;
  await measuring?.catch(() => undefined);
  for (const gauge of Object.values(metrics.cluster)) gauge.reset();
};

/** As in Karpenter, a pod has started when it is first Ready. */
function timePodStartups(context: Context): void {
  const starting = new Set<string | undefined>();
  onChange(context, context.state.pods, (pod, previous) => {
    if (previous?.status?.phase === 'Pending') starting.add(previous.metadata.uid);
    if (pod?.metadata.uid !== previous?.metadata.uid) starting.delete(previous?.metadata.uid);
    if (!pod || !hasCondition(pod, 'Ready') || !starting.delete(pod.metadata.uid)) return;
    context.metrics.podStartup.observe(Math.max(0, context.now() - createdAt(pod)) / SECOND);
  });
}

/** A large cluster takes too long to add up without a pause. */
function* measure(context: Context): Work<void> {
  const { state, now } = context;
  const gauges = context.metrics.cluster;
  for (const gauge of Object.values(gauges)) gauge.reset();
  measureDelays(context);
  gauges.kept.set(state.nodes.list().filter(isKept).length);
  const paused = state.pausedPools(now());
  for (const pool of state.nodePools.list().filter(state.isManaged)) {
    addByResource(gauges.usage, nameOf(pool), state.usageOf(pool));
    addByResource(gauges.limit, nameOf(pool), parseResources(pool.spec.limits));
    gauges.backingOff.set({ nodepool: nameOf(pool) }, Number(paused.has(nameOf(pool))));
  }
  for (const nodeClaim of state.nodeClaims.list().filter(state.isManaged)) {
    const node = state.nodeOf(nodeClaim);
    const requests = (node ? state.podsOn(nameOf(node)) : []).map(requestsOf);
    addByResource(gauges.allocatable, poolNameOf(nodeClaim), parseResources(node?.status?.allocatable));
    addByResource(gauges.requested, poolNameOf(nodeClaim), requests.reduce(addResources, {}));
    addSpend(context, nodeClaim);
    yield;
  }
  for (const node of [undefined, ...state.nodes.list()]) yield* addPods(context, node);
}

/** In Karpenter's form: cores and bytes, and `_` for `-` in a resource's name. */
function addByResource(gauge: Gauge, nodepool: string, resources: Resources): void {
  for (const [name, amount] of Object.entries(resources)) {
    const labels = { nodepool, resource_type: name.toLowerCase().replaceAll('-', '_') };
    gauge.inc(labels, name === 'cpu' ? amount / 1000 : amount);
  }
}

// Replicas share their list of containers, and with it every other field that decides their size.
const requestsByContainers = memoize<Container[], { requests?: Resources }>(() => ({}));

function requestsOf({ spec }: Pod): Resources {
  return (requestsByContainers(spec.containers).requests ??= podSize(spec));
}

function addSpend({ state, metrics }: Context, nodeClaim: NodeClaim): void {
  const { labels = {} } = nodeClaim.metadata;
  // Nodes cost money also while their class is not Ready.
  const catalog =
    state.usableClasses.get(catalogKeyOf(nodeClaim.spec.nodeClassRef))?.catalog ??
    (state.market && providerOfMarket(state.market).catalog(state.market));
  const offering = (catalog && state.overlaid(catalog, nodeClaim))?.byName
    .get(labels[LABEL.instanceType] ?? '')
    ?.offerings.find(
      ({ zone, capacityType }) => zone === labels[LABEL.zone] && capacityType === labels[LABEL.capacityType],
    );
  if (!offering || !nodeClaim.status?.providerID) return;
  metrics.cluster.spend.inc(
    { nodepool: poolNameOf(nodeClaim), capacity_type: offering.capacityType },
    offering.price,
  );
}

function* addPods({ state, metrics }: Context, node: Node | undefined): Work<void> {
  const label = (key: string): string => node?.metadata.labels?.[key] ?? '';
  for (const pod of state.podsOn(node ? nameOf(node) : '')) {
    metrics.cluster.pods.inc({
      phase: pod.status?.phase ?? 'Pending',
      ready: String(hasCondition(pod, 'Ready')),
      scheduled: String(node !== undefined),
      nodepool: label(LABEL.nodePool),
      capacity_type: label(LABEL.capacityType),
      zone: label(LABEL.zone),
      arch: label(LABEL.arch),
      instance_type: label(LABEL.instanceType),
    });
    yield;
  }
}
