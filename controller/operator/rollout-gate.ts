// Answers the startup probe of a controller that shares a pod with the webhook. While the probe fails, the pod is
// unready and a rollout waits. So it fails only while another revision serves, and never again once it has passed.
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

interface Replicas {
  pod: Pod;
  /** The other pods of its Deployment. */
  others: readonly Pod[];
  wanted: number;
}

const POLL_MS = 2 * SECOND;
/** A webhook that waits for a gate which cannot see may be the only one. */
const BLIND_PATIENCE = 30 * SECOND;
const SHORTFALL_PATIENCE = 5 * MINUTE;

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
    const patience = new Patience();
    let client: KubeClient | undefined;
    let events: EventRecorder | undefined;
    for (; !signal.aborted; await sleep(POLL_MS, signal)) {
      try {
        client ??= (await KubeClient.connect(options)).with({ signal });
        events ??= new EventRecorder({ client, logger, component: 'banister' });
        const replicas = await this.readReplicas(client);
        // From here on, an outage of the API server is no reason to let a bad rollout go on.
        clearTimeout(blind);
        const because = replicas ? patience.whyNeeded(replicas, performance.now()) : 'it is of no Deployment';
        if (because) this.open(because);
        else if (replicas && (this.fate || performance.now() > slowAfter)) {
          const advice = `See: kubectl logs -n ${options.namespace} ${options.pod} -c controller`;
          const message = `The old pods keep serving, since ${this.reason()}. ${advice}`;
          events.warning(replicas.pod, 'RolloutHeld', message);
        }
      } catch (err) {
        if (!signal.aborted) logger.warn({ err }, 'cannot see the other replicas');
      }
    }
    client?.close();
  }

  private async readReplicas(client: KubeClient): Promise<Replicas | undefined> {
    const { namespace } = this.options;
    const pods = await client.list<Pod>(RESOURCES.pods, { namespace });
    const pod = pods.find((each) => nameOf(each) === this.options.pod);
    const name = pod && deploymentNameOf(pod);
    if (!name) return undefined;
    const deployment = await client.get<PodController>(RESOURCES.deployments, { namespace, name });
    const others = pods.filter((other) => other !== pod && deploymentNameOf(other) === name);
    return { pod, others, wanted: deployment?.spec.replicas ?? 1 };
  }
}

/** A gate opens for good, so it waits out an old pod that is unready for a while, or is being replaced. */
export class Patience {
  private shortSince: number | undefined;

  /** Why the pod's webhook is needed now, if it is. */
  whyNeeded({ pod, others, wanted }: Replicas, now: number): string | undefined {
    const serving = others.filter((other) => hasCondition(other, 'Ready') && !isDeleting(other));
    if (serving.every((other) => isSibling(pod, other))) return 'no other revision serves';
    this.shortSince = serving.length < wanted ? (this.shortSince ?? now) : undefined;
    return now - (this.shortSince ?? now) >= SHORTFALL_PATIENCE ? 'too few replicas serve' : undefined;
  }
}
