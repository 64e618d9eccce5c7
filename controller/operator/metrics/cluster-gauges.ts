// Gauges that are worked out from the caches at each scrape, so that none outlives its object.
import { Gauge, type Registry } from 'prom-client';
import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import type { Labels, Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { amountOf, parseResources, type Resources } from '../../../policies/model/resources.js';
import { providerOfPool } from '../../../policies/providers/index.js';
import type { Work } from '../../plan/work.js';
import { isManagedNodeClaim, poolNameOf } from '../node-claims.js';
import { runWork } from '../running.js';
import type { ClusterState } from '../state/cluster-state.js';

type Sample = [labels: Labels, value: number];

interface ClusterGauge {
  name: string;
  help: string;
  labelNames: string[];
  /** Samples with the same labels add up. */
  samples(state: ClusterState): Iterable<Sample>;
}

const BY_RESOURCE = ['nodepool', 'resource_type'];

/** The labels that a pod's series takes from its node. */
const NODE_LABELS = {
  nodepool: LABEL.nodePool,
  capacity_type: LABEL.capacityType,
  zone: LABEL.zone,
  arch: LABEL.arch,
  instance_type: LABEL.instanceType,
};

const GAUGES: ClusterGauge[] = [
  {
    name: 'karpenter_nodepools_usage',
    help: "The capacity of a pool's nodes, in cores and bytes.",
    labelNames: BY_RESOURCE,
    samples: (state) => poolsOf(state).flatMap((pool) => byResource(nameOf(pool), state.usageOf(pool))),
  },
  {
    name: 'karpenter_nodepools_limit',
    help: "A pool's limits.",
    labelNames: BY_RESOURCE,
    samples: (state) =>
      poolsOf(state).flatMap((pool) => byResource(nameOf(pool), parseResources(pool.spec.limits))),
  },
  {
    name: 'karpenter_pods_state',
    help: "Pods that have not finished. Unlike Karpenter's, it has no `name`, `namespace`, `owner` or `node`.",
    labelNames: ['phase', 'scheduled', 'ready', ...Object.keys(NODE_LABELS)],
    samples: podStates,
  },
  {
    name: 'banister_nodes_allocatable',
    help: "What a pool's nodes have for pods, in cores and bytes.",
    labelNames: BY_RESOURCE,
    samples: (state) =>
      perClaim(state, (claim) =>
        byResource(poolNameOf(claim), parseResources(state.nodeOf(claim)?.status?.allocatable)),
      ),
  },
  {
    name: 'banister_nodes_requested',
    help: "What the pods on a pool's nodes request, in cores and bytes.",
    labelNames: BY_RESOURCE,
    samples: (state) => perClaim(state, (claim) => byResource(poolNameOf(claim), requestedOn(state, claim))),
  },
  {
    name: 'banister_hourly_spend_dollars',
    help: "The price of a pool's instances, without disks, traffic or discounts.",
    labelNames: ['nodepool', 'capacity_type'],
    samples: (state) => perClaim(state, (claim) => spendOf(state, claim)),
  },
  {
    name: 'banister_nodepool_backing_off',
    help: '1 while a pool may not launch, because its nodes failed to launch or join.',
    labelNames: ['nodepool'],
    samples: (state) => {
      const paused = state.pausedPools(Date.now());
      return poolsOf(state).map((pool) => [{ nodepool: nameOf(pool) }, Number(paused.has(nameOf(pool)))]);
    },
  },
];

/** Only the leader reports them, so that a sum over replicas counts nothing twice. */
export function registerClusterGauges(
  registry: Registry,
  state: ClusterState,
  isLeading: () => boolean,
): void {
  for (const gauge of GAUGES) {
    const { name, help, labelNames } = gauge;
    const collect = async function (this: Gauge): Promise<void> {
      const totals = await runWork(sum(isLeading() ? gauge.samples(state) : []));
      this.reset();
      for (const [labels, value] of totals) this.set(labels, value);
    };
    registry.registerMetric(new Gauge({ name, help, labelNames, collect, registers: [] }));
  }
}

/** A large cluster takes too long to add up without a pause. */
function* sum(samples: Iterable<Sample>): Work<Iterable<Sample>> {
  const totals = new Map<string, Sample>();
  for (const [labels, value] of samples) {
    const key = Object.values(labels).join();
    totals.set(key, [labels, (totals.get(key)?.[1] ?? 0) + value]);
    yield;
  }
  return totals.values();
}

function* perClaim(state: ClusterState, samplesOf: (claim: NodeClaim) => Sample[]): Generator<Sample> {
  for (const claim of state.nodeClaims.list()) if (isManagedNodeClaim(claim)) yield* samplesOf(claim);
}

function poolsOf(state: ClusterState): NodePool[] {
  return state.nodePools.list().filter(providerOfPool);
}

/** In Karpenter's form: cores and bytes, and `_` for `-` in a resource's name. */
function byResource(nodepool: string, resources: Resources): Sample[] {
  return Object.entries(resources).map(([name, amount]) => [
    { nodepool, resource_type: name.toLowerCase().replaceAll('-', '_') },
    name === 'cpu' ? amount / 1000 : amount,
  ]);
}

// Replicas share their list of containers, and with it every other field that decides their size.
const sizeByContainers = memoize<Pod['spec']['containers'], { size?: Resources }>(() => ({}));

function requestedOn(state: ClusterState, claim: NodeClaim): Resources {
  const node = state.nodeOf(claim);
  const total: Record<string, number> = {};
  for (const { spec } of node ? state.podsOn(nameOf(node)) : []) {
    const size = (sizeByContainers(spec.containers).size ??= podSize(spec));
    for (const name of Object.keys(size)) total[name] = amountOf(total, name) + amountOf(size, name);
  }
  return total;
}

function spendOf(state: ClusterState, claim: NodeClaim): Sample[] {
  const {
    [LABEL.instanceType]: type = '',
    [LABEL.zone]: zone,
    [LABEL.capacityType]: capacityType = '',
  } = claim.metadata.labels ?? {};
  // Nodes cost money also while their class is not Ready.
  const { market } = state;
  const catalog =
    state.usableClasses.get(claim.spec.nodeClassRef.name)?.catalog ??
    (market && state.provider.catalog(market));
  const offerings = catalog?.byName.get(type)?.offerings;
  const offering = offerings?.find(
    (offered) => offered.zone === zone && offered.capacityType === capacityType,
  );
  if (!offering || !claim.status?.providerID) return [];
  return [[{ nodepool: poolNameOf(claim), capacity_type: capacityType }, offering.price]];
}

function* podStates(state: ClusterState): Generator<Sample> {
  for (const node of [undefined, ...state.nodes.list()]) {
    const place = Object.fromEntries(
      Object.entries(NODE_LABELS).map(([name, key]) => [name, node?.metadata.labels?.[key] ?? '']),
    );
    const counts = new Map<string, number>();
    for (const pod of state.podsOn(node ? nameOf(node) : '')) {
      const key = `${pod.status?.phase ?? 'Pending'} ${hasCondition(pod, 'Ready')}`;
      counts.set(key, (counts.get(key) ?? 0) + 1);
    }
    for (const [key, count] of counts) {
      const [phase = '', ready = ''] = key.split(' ');
      yield [{ phase, ready, scheduled: String(node !== undefined), ...place }, count];
    }
  }
}
