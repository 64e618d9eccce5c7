// Stands in for the kubelets of all simulated instances, and for the cloud controller manager.
import { ignoreNotFound, type KubeClient, RESOURCES, WatchCache, WorkQueue } from '../../../kube/index.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { hasCondition, isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import type { CloudOptions } from '../cloud.js';
import type { ConfigMap } from './faults.js';
import {
  fromConfigMap,
  instancesIn,
  PROVIDER_PREFIX,
  type SimulatedInstance,
  simulatedName,
} from './instances.js';
import { changedConditions, leaseOf, nodeOf, runningStatus } from './kubelet-reports.js';

const HEARTBEAT_MS = 10_000;

export class Kubelets {
  private readonly client: KubeClient;
  private readonly instances: WatchCache<SimulatedInstance, ConfigMap>;
  private readonly nodeQueue: WorkQueue;
  private readonly podQueue: WorkQueue;
  private readonly heartbeatAt = new Map<string, number>();

  constructor(
    private readonly options: CloudOptions,
    private readonly signal: AbortSignal,
  ) {
    const { client, logger } = options;
    this.client = client.with({ signal });
    this.instances = new WatchCache(client, RESOURCES.configMaps, {
      ...instancesIn(options),
      logger,
      trim: fromConfigMap,
    });
    const queue = { logger, concurrency: 8 };
    this.nodeQueue = new WorkQueue({
      ...queue,
      name: 'simulated-nodes',
      reconcile: (name) => this.tendNode(name),
    });
    this.podQueue = new WorkQueue({
      ...queue,
      name: 'simulated-pods',
      reconcile: (key) => this.tendPod(key),
    });
  }

  async run(): Promise<void> {
    const { nodes, pods } = this.options.cluster;
    const subscriptions = [
      this.instances.onChange((_instance, _previous, { name = '' }) => this.nodeQueue.add(name)),
      nodes.onChange((node) => this.noticeNode(node)),
      pods.onChange((pod) => this.noticePod(pod)),
    ];
    await this.instances.start(this.signal);
    for (const node of nodes.list()) this.noticeNode(node);
    await Promise.all([this.nodeQueue.run(this.signal), this.podQueue.run(this.signal)]);
    for (const unsubscribe of subscriptions) unsubscribe();
  }

  private noticeNode(node: Node | undefined): void {
    const providerId = node?.spec?.providerID ?? '';
    // A Node under any other name was made by hand, so it is left alone.
    const name = simulatedName(providerId);
    if (providerId.startsWith(PROVIDER_PREFIX) && node?.metadata.name === name) this.nodeQueue.add(name);
  }

  private noticePod(pod: Pod | undefined): void {
    if (!pod?.spec.nodeName || !this.instances.get(pod.spec.nodeName, this.options.namespace)) return;
    if (isDeleting(pod) || !hasCondition(pod, 'Ready')) this.podQueue.add(keyOf(pod));
  }

  private async tendNode(name: string): Promise<number | undefined> {
    const simulated = this.instances.get(name, this.options.namespace);
    const node = this.options.cluster.nodes.get(name);
    if (!simulated) this.heartbeatAt.delete(name);
    if (simulated && !node) return this.join(name, simulated);
    if (!node) return undefined;
    if (!simulated) return this.forget(node);
    await this.report(node, true);
    for (const pod of this.options.cluster.podsOn(name)) this.noticePod(pod);
    if (Date.now() >= (this.heartbeatAt.get(name) ?? 0)) {
      await this.client.apply(RESOURCES.leases, leaseOf(node));
      this.heartbeatAt.set(name, Date.now() + HEARTBEAT_MS);
    }
    return (this.heartbeatAt.get(name) ?? 0) - Date.now();
  }

  private async join(name: string, simulated: SimulatedInstance): Promise<number | undefined> {
    if (simulated.joinsAt === null) return undefined;
    if (Date.now() < simulated.joinsAt) return simulated.joinsAt - Date.now();
    if (!(await this.exists(name))) return undefined;
    this.options.cluster.nodes.record(await this.client.create(RESOURCES.nodes, nodeOf(simulated)));
    return 0;
  }

  /** A node whose instance is gone turns NotReady, and is deleted. */
  private async forget(node: Node): Promise<undefined> {
    if (await this.exists(nameOf(node))) return;
    await this.report(node, false);
    if (!isDeleting(node))
      await this.client.delete(RESOURCES.nodes, node.metadata, { uid: node.metadata.uid });
  }

  /** Asks past the cache, which may lag behind a launch or a termination. */
  private async exists(name: string): Promise<boolean> {
    const { namespace } = this.options;
    return (await this.client.get(RESOURCES.configMaps, { namespace, name })) !== undefined;
  }

  private async report(node: Node, isRunning: boolean): Promise<void> {
    const conditions = changedConditions(node, isRunning);
    if (conditions.length === 0) return;
    const written = await this.client
      .strategicPatch<Node>(
        RESOURCES.nodes,
        node.metadata,
        { status: { conditions } },
        { subresource: 'status' },
      )
      .catch(ignoreNotFound);
    if (written) this.options.cluster.nodes.record(written);
  }

  private async tendPod(key: string): Promise<void> {
    const { pods, nodes } = this.options.cluster;
    const [namespace, name = ''] = key.split('/');
    const pod = pods.get(name, namespace);
    const node = nodes.get(pod?.spec.nodeName ?? '');
    if (!pod || !node || !hasCondition(node, 'Ready')) return;
    const { uid, deletionGracePeriodSeconds } = pod.metadata;
    if (isDeleting(pod)) {
      if (deletionGracePeriodSeconds === 0) return;
      await this.client.delete(RESOURCES.pods, pod.metadata, { uid, gracePeriodSeconds: 0 });
    } else if (!hasCondition(pod, 'Ready')) {
      const patch = { metadata: { uid }, status: runningStatus(pod) };
      await this.client
        .strategicPatch(RESOURCES.pods, pod.metadata, patch, { subresource: 'status' })
        .catch(ignoreNotFound);
    }
  }
}
