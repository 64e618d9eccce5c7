// The real election on a virtual clock, against a model of the API server whose answers are late or lost.
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import type { KubeClient } from './client.js';
import { ApiError, ConnectionError } from './errors.js';
import type { Lease, Term } from './leader-election.js';
import { silentLogger } from './logger.js';
import { whenAborted } from './timing.js';

// Jest's clock does not reach node:timers/promises.
const sleep = (ms: number, signal?: AbortSignal) =>
  Promise.race([new Promise((resolve) => setTimeout(resolve, ms)), ...(signal ? [whenAborted(signal)] : [])]);
jest.unstable_mockModule('./timing.js', () => ({ sleep, whenAborted }));
const { runWhileLeader } = await import('./leader-election.js');

beforeEach(() => void jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] }));
afterEach(() => void jest.useRealTimers());

/** How long a request takes to arrive, and its answer to return. `Infinity` loses it. */
type Trip = [there: number, back: number];

class Election {
  lease: Lease | undefined;
  readonly requests: string[] = [];
  readonly terms: (Term & { identity: string })[] = [];
  overlaps = 0;
  private version = 0;

  join(identity: string, nextTrip: () => Trip): AbortController {
    const stop = new AbortController();
    const client = this.client(nextTrip);
    const options = { client, identity, logger: silentLogger, namespace: 'a', name: 'a' };
    void runWhileLeader({ ...options, signal: stop.signal }, async (term) => {
      // A term never resumes, so two overlap exactly if one may still act when the other starts.
      this.overlaps += this.acting().length;
      this.terms.push({ ...term, identity });
    });
    return stop;
  }

  acting(): string[] {
    return this.terms.flatMap(({ assertLeading, identity }) => {
      try {
        assertLeading();
        return identity;
      } catch {
        return [];
      }
    });
  }

  private client(nextTrip: () => Trip, timeoutMs = 30_000): KubeClient {
    const after = (ms: number, act: () => void) => ms < Infinity && setTimeout(act, ms);
    const call = (verb: string, serve: () => unknown) =>
      new Promise((resolve, reject) => {
        const [there, back] = nextTrip();
        this.requests.push(verb);
        after(timeoutMs, () => reject(new ConnectionError('no answer')));
        after(there, () => {
          const answer = serve();
          after(back, () => (answer instanceof Error ? reject(answer) : resolve(answer)));
        });
      });
    const write = (_resource: unknown, lease: Lease) => call('write', () => this.store(lease));
    return {
      with: (options: { timeoutMs?: number }) => this.client(nextTrip, options.timeoutMs),
      get: () => call('read', () => this.lease),
      create: write,
      replace: write,
    } as unknown as KubeClient;
  }

  private store({ metadata, spec }: Lease): Lease | ApiError {
    if (metadata.resourceVersion !== this.lease?.metadata.resourceVersion)
      return new ApiError(409, 'Conflict', 'stale');
    return (this.lease = { metadata: { ...metadata, resourceVersion: String(++this.version) }, spec });
  }
}

const pass = (seconds: number) => jest.advanceTimersByTimeAsync(seconds * 1000);
const QUICK: Trip = [1, 1];
const LOST: Trip = [Infinity, 0];

test('two never act at once, whatever is late or lost', async () => {
  const leg = fc.oneof(
    { weight: 8, arbitrary: fc.nat(50) },
    { weight: 6, arbitrary: fc.nat(6000) },
    { weight: 1, arbitrary: fc.nat(40_000) },
    { weight: 1, arbitrary: fc.constant(Infinity) },
  );
  const spell = fc.record({ trip: fc.tuple(leg, leg), requests: fc.integer({ min: 1, max: 6 }) });
  const candidate = fc.record({
    spells: fc.array(spell, { minLength: 3, maxLength: 20 }),
    stopsAt: fc.integer({ min: 0, max: 400_000 }),
  });
  let handovers = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(candidate, { minLength: 2, maxLength: 3 }), async (candidates) => {
      jest.clearAllTimers();
      const election = new Election();
      candidates.forEach(({ spells, stopsAt }, index) => {
        const trips = spells.flatMap(({ trip, requests }) => Array<Trip>(requests).fill(trip));
        let sent = 0;
        const stop = election.join(`replica-${index}`, () => trips[sent++ % trips.length]!);
        setTimeout(() => stop.abort(), stopsAt);
      });
      await pass(150);
      expect(election.overlaps).toBe(0);
      handovers += election.lease?.spec?.leaseTransitions ?? 0;
    }),
    { numRuns: 100 },
  );
  expect(handovers).toBeGreaterThan(30);
});

test.each([2500, 4900])('a leader keeps one term while every answer is %d ms late', async (delay) => {
  const election = new Election();
  election.join('first', () => [0, delay]);
  await pass(1);
  election.join('second', () => [0, delay]);
  await pass(120);
  expect(election.terms).toHaveLength(1);
  expect(election.acting()).toEqual(['first']);
});

test.each<[string, Trip[]]>([
  ['a lost request', [LOST]],
  ['a lost answer', [[1, Infinity]]],
  ['a slow handshake before late answers', [[2500, 2510], ...Array<Trip>(30).fill([0, 2510])]],
])('a leader keeps its term through %s', async (_name, trouble) => {
  const election = new Election();
  const trips: Trip[] = [];
  election.join('first', () => trips.shift() ?? QUICK);
  await pass(5);
  trips.push(...trouble);
  await pass(60);
  expect(election.terms).toHaveLength(1);
  expect(election.acting()).toEqual(['first']);
});

test('a renewal is one write, and a leader that finds another holder stops in the same period', async () => {
  const election = new Election();
  election.join('first', () => QUICK);
  await pass(7);
  expect(election.requests).toEqual(['read', 'write', 'write', 'write', 'write']);
  election.lease = { metadata: { resourceVersion: 'edited' }, spec: { holderIdentity: 'another' } };
  await pass(1.5);
  expect(election.acting()).toEqual([]);
});

test.each([
  ['dies', 19.1],
  ['is stopped', 2.3],
])('when the leader %s, another leads within %d s', async (fate, seconds) => {
  await fc.assert(
    fc.asyncProperty(fc.nat(2000), fc.nat(4000), async (joinsAt, endsAt) => {
      jest.clearAllTimers();
      const election = new Election();
      let trip = QUICK;
      const first = election.join('first', () => trip);
      await pass(1 + joinsAt / 1000);
      election.join('second', () => QUICK);
      await pass(endsAt / 1000);
      if (fate === 'dies') trip = LOST;
      else first.abort();
      await pass(seconds);
      expect(election.acting()).toEqual(['second']);
    }),
    { numRuns: 30 },
  );
});
