import { randomBytes } from 'node:crypto';
import type { KubeClient } from './client.js';
import type { Logger } from './logger.js';
import type { ApiObject } from './objects.js';
import { RESOURCES } from './resources.js';

export interface RecorderOptions {
  client: KubeClient;
  logger: Logger;
  /** Shown as the event's source. */
  component: string;
  /** The same event on the same object is sent at most once in this time. */
  repeatAfterMs?: number;
}

const MAX_REMEMBERED = 10_000;
const MAX_PENDING = 2000;
const MAX_MESSAGE_LENGTH = 1024;
const SENDERS = 2;

/** Sends Kubernetes events in the background. It never throws, and drops events when it cannot keep up. */
export class EventRecorder {
  private readonly sentAt = new Map<string, number>();
  private readonly pending: ApiObject[] = [];
  private readonly senders = new Set<Promise<void>>();

  constructor(private readonly options: RecorderOptions) {}

  /** `object` needs its `apiVersion`, `kind`, name and `uid`, or `kubectl describe` will not show the event. */
  normal(object: ApiObject, reason: string, message: string): void {
    this.record(object, 'Normal', reason, message);
  }

  warning(object: ApiObject, reason: string, message: string): void {
    this.record(object, 'Warning', reason, message);
  }

  async flush(): Promise<void> {
    await Promise.all(this.senders);
  }

  private record(object: ApiObject, type: string, reason: string, fullMessage: string): void {
    const { name = '', namespace, uid } = object.metadata ?? {};
    const message = fullMessage.slice(0, MAX_MESSAGE_LENGTH);
    if (this.pending.length >= MAX_PENDING) return;
    if (this.isRepeat([object.kind, namespace, name, uid, reason, message].join('\n'))) return;
    const now = new Date().toISOString();
    const prefix = name.slice(0, 200).replace(/[.-]+$/, '');
    const event = {
      metadata: { name: `${prefix}.${randomBytes(8).toString('hex')}`, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion: object.apiVersion, kind: object.kind, namespace, name, uid },
      type,
      reason,
      message,
      source: { component: this.options.component },
      reportingComponent: this.options.component,
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    this.pending.push(event);
    this.startSender();
  }

  private isRepeat(key: string): boolean {
    const now = performance.now();
    if (now - (this.sentAt.get(key) ?? -Infinity) < (this.options.repeatAfterMs ?? 300_000)) return true;
    this.sentAt.delete(key);
    this.sentAt.set(key, now);
    if (this.sentAt.size > MAX_REMEMBERED) this.sentAt.delete(this.sentAt.keys().next().value as string);
    return false;
  }

  private startSender(): void {
    if (this.senders.size >= SENDERS) return;
    const sender = this.sendPending().then(() => {
      this.senders.delete(sender);
      if (this.pending.length > 0) this.startSender();
    });
    this.senders.add(sender);
  }

  private async sendPending(): Promise<void> {
    const { client, logger } = this.options;
    for (let event = this.pending.shift(); event; event = this.pending.shift()) {
      await client
        .create(RESOURCES.events, event)
        .catch((err: unknown) => logger.debug({ err }, 'cannot send an event'));
    }
  }
}
