import { BANISTER_NAMESPACE } from '../../cli/sandbox/servers.js';
import { eventually } from '../../cli/sandbox/wait.js';
import { embeddedMarket } from '../../policies/providers/aws/market.js';
import { deployment, nodePool, type PoolOptions, type WorkloadOptions } from './builders.js';
import type { Cluster, Json } from './cluster.js';

export const CLAIMS = '/apis/karpenter.sh/v1/nodeclaims';
export const POOLS = '/apis/karpenter.sh/v1/nodepools';
export const CLASSES = '/apis/karpenter.k8s.aws/v1/ec2nodeclasses';
export const CONFIG_MAPS = `/api/v1/namespaces/${BANISTER_NAMESPACE}/configmaps`;
export const PODS = '/api/v1/namespaces/default/pods';
export const NODES = '/api/v1/nodes';

/** Shortens the controller's waits, but no timeout that a slow machine could run into. */
export const QUICK =
  '--timings=batchIdle=400ms,replan=1s,drainPoll=200ms,instancePoll=200ms,replicaGap=300ms,orphanPoll=1s,orphanAge=1s,' +
  'nomination=3s,disruptionPoll=1s,consolidationWait=1s,taintSettle=500ms';

export function conditionIn(object: Json, type: string): Json {
  return object.status?.conditions?.find((condition: Json) => condition.type === type);
}

export function namesOf(objects: Json[]): string[] {
  return objects.map(({ metadata }) => metadata.name).sort();
}

/** What these launched NodeClaims cost for an hour. */
export function billOf(claims: Json[]): number {
  const prices = claims.map(({ metadata: { labels } }) => {
    const type = embeddedMarket().types.find(
      ({ spec }) => spec.name === labels['node.kubernetes.io/instance-type'],
    );
    return type!.offerings.find(({ capacityType }) => capacityType === labels['karpenter.sh/capacity-type'])!
      .price;
  });
  return prices.reduce((total, price) => total + price, 0);
}

/** One pool, and the pods that are bound to it by name, so that tests can share a cluster. */
export class Fleet {
  constructor(
    private readonly cluster: Cluster,
    readonly name: string,
  ) {}

  /** Never consolidated, unless `spec` says otherwise. */
  pool(options: PoolOptions = {}): Json {
    return nodePool(this.name, {
      ...options,
      spec: { disruption: { consolidateAfter: 'Never' }, ...options.spec },
    });
  }

  /** What a pod needs to run on this pool alone. */
  placed(options: WorkloadOptions = {}): WorkloadOptions {
    return {
      ...options,
      podSpec: { nodeSelector: { 'karpenter.sh/nodepool': this.name }, ...options.podSpec },
    };
  }

  deployment(options: WorkloadOptions = {}): Json {
    return deployment(this.name, this.placed(options));
  }

  claims(): Promise<Json[]> {
    return this.items(`${CLAIMS}?labelSelector=karpenter.sh/nodepool=${this.name}`);
  }

  nodes(): Promise<Json[]> {
    return this.items(`${NODES}?labelSelector=karpenter.sh/nodepool=${this.name}`);
  }

  pods(app = this.name): Promise<Json[]> {
    return this.items(`/api/v1/pods?labelSelector=app=${app}`);
  }

  async instances(): Promise<Json[]> {
    const stored = await this.items(`${CONFIG_MAPS}?labelSelector=simulator.banister.dev/cluster`);
    const machines = stored.map(({ data }) => JSON.parse(data['instance.v1.json']));
    return machines.map((machine) => machine.instance).filter((instance) => instance?.nodePool === this.name);
  }

  /** Waits for exactly this many pods, all Running, and gives them. */
  running(count: number, app = this.name): Promise<Json[]> {
    return eventually(async () => {
      const pods = await this.pods(app);
      const running = pods.filter(
        ({ metadata, status }) => status.phase === 'Running' && !metadata.deletionTimestamp,
      );
      if (pods.length === count && running.length === count) return pods;
      throw new Error(`${app}: ${running.length} of ${pods.length} pods run, and ${count} should`);
    });
  }

  /** Waits for exactly this many claims, all with this condition true, and gives them. */
  claimsThatAre(type: string, count: number): Promise<Json[]> {
    return eventually(async () => {
      const claims = await this.claims();
      const conditions = claims.map((claim) => conditionIn(claim, type));
      if (claims.length === count && conditions.every((condition) => condition?.status === 'True'))
        return claims;
      throw new Error(`${this.name}: wanted ${count} claims ${type}, found ${JSON.stringify(conditions)}`);
    });
  }

  /** Waits until the pool has no claim, node or instance. */
  async gone(): Promise<void> {
    await eventually(async () => {
      const left = await Promise.all([this.claims(), this.nodes(), this.instances()]);
      if (left.flat().length > 0)
        throw new Error(`claims, nodes, instances left: ${left.map(({ length }) => length)}`);
    });
  }

  /** Waits for an event on an object whose name starts with the pool's, and gives its message. */
  event(reason: string): Promise<string> {
    return eventually(async () => {
      const events = await this.items(`/api/v1/events?fieldSelector=reason=${reason},source=banister`);
      const found = events.find(({ involvedObject }) => involvedObject.name.startsWith(this.name));
      if (!found) throw new Error(`no ${reason} event for ${this.name}`);
      return found.message;
    });
  }

  private async items(path: string): Promise<Json[]> {
    return (await this.cluster.api('GET', path)).items;
  }
}

/** Replaces the simulated cloud's faults. */
export async function injectFaults(cluster: Cluster, data: Record<string, string>): Promise<void> {
  const configMap = { metadata: { name: 'banister-simulator' }, data };
  await cluster
    .api('PUT', `${CONFIG_MAPS}/banister-simulator`, configMap)
    .catch(() => cluster.api('POST', CONFIG_MAPS, configMap));
}

/** Waits until the controller has planned `times` more, which it does only while a pod waits. */
export async function afterPlans(
  controller: { metric(name: string): Promise<number> },
  times = 2,
): Promise<void> {
  const plans = () => controller.metric('karpenter_scheduler_scheduling_duration_seconds_count');
  const before = await plans();
  await eventually(async () => (await plans()) >= before + times);
}
