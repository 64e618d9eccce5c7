// Answers the startup probe of a controller that shares a pod with the webhook. While the probe fails, the pod is
// unready and a rollout waits. So it fails only while that costs no webhook, and never again once it has passed.
import { Registry } from 'prom-client';
import {
  EventRecorder,
  KubeClient,
  type KubeconfigChoice,
  type Logger,
  RESOURCES,
  serveHealth,
  sleep,
} from '../../kube/index.js';
import { MINUTE, SECOND } from '../../policies/model/duration.js';
import type { Pod, PodController } from '../../policies/model/kubernetes.js';
import { hasCondition, isDeleting, nameOf } from '../../policies/model/objects.js';
import { deploymentNameOf, isSibling } from '../../policies/model/pods.js';

export interface GateOptions extends KubeconfigChoice {
  host: string;
  startupPort: number;
  namespace: string;
  pod: string;
}

const POLL_MS = 2 * SECOND;
/** A webhook that waits for a gate which cannot see may be the only one. */
const BLIND_PATIENCE = 30 * SECOND;

export class RolloutGate {
  private readonly opening = new AbortController();
  private fate: string | undefined;

  constructor(
    private readonly options: GateOptions,
    private readonly logger: Logger,
  ) {}

  readonly onStarted = (): void => this.open('the controller has started');

  readonly onFailed = (fate: string): void => void (this.fate = fate);

  /** Serves `/readyz` on the startup port. Resolves with what stops it. */
  async start(shutdown: AbortSignal): Promise<() => void> {
    const { host, startupPort: port } = this.options;
    const whyNotReady = (): string | undefined => (this.opening.signal.aborted ? undefined : this.reason());
    const { close } = await serveHealth({ host, port, registry: new Registry(), whyNotReady });
    void this.hold(AbortSignal.any([shutdown, this.opening.signal]));
    return close;
  }

  private reason(): string {
    return `the controller ${this.fate ? `failed (${this.fate})` : 'has not started'}`;
  }

  private open(because: string): void {
    if (!this.opening.signal.aborted) this.logger.info({ because }, 'the pod may become ready');
    this.opening.abort();
  }

  private async hold(signal: AbortSignal): Promise<void> {
    const { logger, options } = this;
    const blind = setTimeout(() => this.open('the other replicas cannot be seen'), BLIND_PATIENCE).unref();
    const slowAfter = performance.now() + 2 * MINUTE;
    let client: KubeClient | undefined;
    let events: EventRecorder | undefined;
    for (; !signal.aborted; await sleep(POLL_MS, signal)) {
      try {
        client ??= (await KubeClient.connect(options)).with({ signal });
        events ??= new EventRecorder({ client, logger, component: 'banister' });
        const pod = await this.podIfSpare(client);
        blind.refresh();
        if (!pod) this.open('no earlier revision serves in its place');
        else if (this.fate || performance.now() > slowAfter) {
          const advice = `See: kubectl logs -n ${options.namespace} ${options.pod} -c controller`;
          events.warning(pod, 'RolloutHeld', `The old pods keep serving, since ${this.reason()}. ${advice}`);
        }
      } catch (err) {
        if (!signal.aborted) logger.warn({ err }, 'cannot see the other replicas');
      }
    }
    client?.close();
  }

  private async podIfSpare(client: KubeClient): Promise<Pod | undefined> {
    const { namespace } = this.options;
    const pods = await client.list<Pod>(RESOURCES.pods, { namespace });
    const pod = pods.find((each) => nameOf(each) === this.options.pod);
    const name = pod && deploymentNameOf(pod);
    if (!name) return undefined;
    const deployment = await client.get<PodController>(RESOURCES.deployments, { namespace, name });
    return isSpare(pod, pods, deployment?.spec.replicas ?? 1) ? pod : undefined;
  }
}

/** Whether the Deployment has all its replicas Ready without this pod, and some are of another revision. */
export function isSpare(pod: Pod, pods: readonly Pod[], replicas: number): boolean {
  const serving = pods
    .filter((other) => nameOf(other) !== nameOf(pod) && deploymentNameOf(other) === deploymentNameOf(pod))
    .filter((other) => hasCondition(other, 'Ready') && !isDeleting(other));
  return serving.length >= replicas && serving.some((other) => !isSibling(pod, other));
}
