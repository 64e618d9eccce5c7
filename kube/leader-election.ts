import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { KubeClient } from './client.js';
import { isConflict, LeadershipLostError } from './errors.js';
import type { Logger } from './logger.js';
import type { KubeMetadata } from './objects.js';
import { RESOURCES } from './resources.js';
import { sleep, whenAborted } from './timing.js';

export interface Lease {
  metadata: KubeMetadata;
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface ElectionOptions {
  client: KubeClient;
  logger: Logger;
  namespace: string;
  /** The Lease's name. */
  name: string;
  /** Ends the election, and releases the Lease. */
  signal: AbortSignal;
  identity?: string;
  /** Others wait this long after the last renewal. The leader stops acting after two thirds of it. */
  leaseSeconds?: number;
}

/** One stretch of leadership. */
export interface Term {
  /** Aborts when the term ends. */
  signal: AbortSignal;
  /** Refuses writes once the term has ended, even if the process was frozen and no timer has fired yet. */
  client: KubeClient;
  /** The same check, for acts outside Kubernetes. Throws `LeadershipLostError`. */
  assertLeading: () => void;
}

/**
 * Calls `lead` for each term that this process wins, until `signal` aborts.
 * A term lasts until its signal aborts, and the next starts only once `lead` has settled.
 * If `lead` throws, the Lease is released and the error is thrown on.
 */
export async function runWhileLeader(
  options: ElectionOptions,
  lead: (term: Term) => Promise<void>,
): Promise<void> {
  const candidate = new Candidate(options);
  while (!options.signal.aborted) {
    if (await candidate.tryToHold()) {
      await candidate.serve(lead);
      await sleep(candidate.retryMs, options.signal);
    } else await candidate.rest(options.signal);
  }
}

class Candidate {
  readonly retryMs: number;
  private readonly leaseSeconds: number;
  private readonly identity: string;
  private readonly client: KubeClient;
  private held: Lease | undefined;
  /** Expiry is measured on our own clock, from when we saw the Lease change: clocks of other hosts may be off. */
  private observed = { version: '', at: 0 };
  private actUntil = { monotonic: 0, wall: 0 };
  private triedAt = 0;
  private isFailing = false;

  constructor(private readonly options: ElectionOptions) {
    this.leaseSeconds = options.leaseSeconds ?? 15;
    this.retryMs = (this.leaseSeconds * 1000) / 7.5;
    this.identity = options.identity ?? `${hostname()}_${randomUUID()}`;
    // As long as can be, while a leader whose renewal is lost still has one period left to try again.
    this.client = options.client.with({ timeoutMs: this.retryMs * 3, signal: undefined });
  }

  /** `known` is the Lease as we last wrote it, which saves a read. The write conflicts if it has changed since. */
  async tryToHold(known?: Lease): Promise<boolean> {
    const { namespace, name, logger } = this.options;
    this.triedAt = performance.now();
    try {
      const lease = known ?? (await this.client.get<Lease>(RESOURCES.leases, { namespace, name }));
      if (lease && this.isHeldByAnother(lease)) {
        this.actUntil = { monotonic: 0, wall: 0 };
        return false;
      }
      // Others count from when they see this write, which cannot be before it is sent.
      const actingMs = (this.leaseSeconds * 2000) / 3;
      const actUntil = { monotonic: performance.now() + actingMs, wall: Date.now() + actingMs };
      const wanted = { metadata: lease?.metadata ?? { namespace, name }, spec: this.heldSpec(lease) };
      this.held = await (lease
        ? this.client.replace(RESOURCES.leases, wanted)
        : this.client.create(RESOURCES.leases, wanted));
      this.actUntil = actUntil;
      this.isFailing = false;
      return true;
    } catch (err) {
      if (known && isConflict(err)) return this.tryToHold();
      if (!isConflict(err) && !this.isFailing)
        logger.warn({ lease: name, err }, 'cannot take or renew the lease');
      this.isFailing = true;
      return false;
    }
  }

  /** The wait for a slow answer counts as rest. With no pause at all, the next try gets the same connection. */
  async rest(signal: AbortSignal): Promise<void> {
    const leftMs = this.triedAt + this.retryMs - performance.now();
    if (leftMs > 0) await sleep(leftMs, signal);
  }

  async serve(lead: (term: Term) => Promise<void>): Promise<void> {
    const { name, logger, client } = this.options;
    const ending = new AbortController();
    const { signal } = ending;
    const end = (): void => ending.abort(new LeadershipLostError(`no longer holds the lease "${name}"`));
    const assertLeading = (): void => {
      if (this.mustStop()) end();
      signal.throwIfAborted();
    };
    const watchdog = setInterval(() => this.mustStop() && end(), this.retryMs / 8);
    const renewing = this.renew(signal, end);
    logger.info({ lease: name, identity: this.identity }, 'started leading');
    try {
      await lead({ signal, assertLeading, client: client.with({ signal, guard: assertLeading }) });
      await whenAborted(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      end();
      clearInterval(watchdog);
      await renewing;
      await this.release();
      logger.info({ lease: name }, 'stopped leading');
    }
  }

  private async renew(signal: AbortSignal, end: () => void): Promise<void> {
    while (!signal.aborted) {
      await this.rest(signal);
      // After a freeze the term is over, even if the Lease could still be renewed.
      if (this.mustStop()) end();
      // A write that got no answer may have happened, so the Lease is read again after a failure.
      if (!signal.aborted) await this.tryToHold(this.isFailing ? undefined : this.held);
    }
  }

  /** The wall clock is asked too, since the monotonic one stands still while a machine is suspended. */
  private mustStop(): boolean {
    const { monotonic, wall } = this.actUntil;
    return this.options.signal.aborted || performance.now() >= monotonic || Date.now() >= wall;
  }

  private isHeldByAnother({ metadata, spec }: Lease): boolean {
    const version = metadata.resourceVersion ?? '';
    if (version !== this.observed.version) this.observed = { version, at: performance.now() };
    if (!spec?.holderIdentity || spec.holderIdentity === this.identity) return false;
    return performance.now() < this.observed.at + (spec.leaseDurationSeconds ?? this.leaseSeconds) * 1000;
  }

  private heldSpec(lease: Lease | undefined): Lease['spec'] {
    const now = new Date().toISOString().replace('Z', '000Z');
    const renewal = {
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(this.leaseSeconds),
      renewTime: now,
    };
    if (lease?.spec?.holderIdentity === this.identity) return { ...lease.spec, ...renewal };
    return { ...renewal, acquireTime: now, leaseTransitions: (lease?.spec?.leaseTransitions ?? -1) + 1 };
  }

  /** Conflicts, harmlessly, if another has taken the Lease since. */
  private async release(): Promise<void> {
    if (!this.held) return;
    const released = { ...this.held, spec: { ...this.held.spec, holderIdentity: '' } };
    await this.client.replace(RESOURCES.leases, released).catch(() => undefined);
  }
}
