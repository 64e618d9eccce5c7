import { X509Certificate } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { Certificates } from './certificates.js';
import { rotate, type Keyring, type RotationContext } from './rotation.js';
import { coversHost, isCurrent, isPair, isSignedBy } from './x509.js';

const DAY = 86_400_000;
const START = Date.now();
const HOSTS = ['banister.banister.svc', '127.0.0.1', '::1'];

function on(day: number, changes: Partial<RotationContext> = {}): RotationContext {
  return { now: START + day * DAY, hosts: HOSTS, lifetimeMs: 90 * DAY, isTrusted: () => true, ...changes };
}

let first: Keyring;
beforeAll(async () => {
  first = await rotate({}, on(0));
});

test('issues a certificate for every host, with a positive serial number', () => {
  expect(isPair(first.serving) && isSignedBy(first.serving.cert, first.authority.cert)).toBe(true);
  expect([...HOSTS, 'other'].map((host) => coversHost(first.serving.cert, host))).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect(new X509Certificate(first.serving.cert).serialNumber).toMatch(/^01/);
});

test('renews the serving certificate after two thirds of its life, and not before', async () => {
  expect(await rotate(first, on(59))).toEqual(first);
  const renewed = await rotate(first, on(61));
  expect(renewed.authority).toEqual(first.authority);
  expect(isCurrent(renewed.serving.cert, START + 150 * DAY)).toBe(true);
});

test('a new authority is published, then signs, and only later replaces the old one', async () => {
  const before = await rotate(first, on(230));
  const published = await rotate(before, on(241, { isTrusted: () => false }));
  expect(published).toMatchObject({ serving: before.serving, retired: [first.authority.cert] });
  const signing = await rotate(published, on(241));
  expect(isSignedBy(signing.serving.cert, published.authority.cert)).toBe(true);
  expect(signing.retired).toEqual([first.authority.cert]);
  expect(await rotate(signing, on(242))).toEqual({ ...signing, retired: [] });
});

test('starts afresh when everything has expired', async () => {
  const fresh = await rotate(first, on(1000, { isTrusted: () => false }));
  expect(isCurrent(fresh.serving.cert, START + 1000 * DAY)).toBe(true);
  expect(fresh.retired).toEqual([]);
});

test('replicas with different addresses settle on one certificate', async () => {
  const both = await rotate(first, on(1, { hosts: ['new.example'] }));
  expect(coversHost(both.serving.cert, 'new.example')).toBe(true);
  expect(await rotate(both, on(1))).toEqual(both);
});

test('a replica holds a certificate back until its authority is published', async () => {
  const second = await rotate({}, on(0));
  const bundle = [second.authority.cert, first.authority.cert];
  const certificates = new Certificates(0);
  certificates.offer(first.serving, [first.authority.cert]);
  certificates.notePublished([first.authority.cert]);
  certificates.offer(second.serving, bundle);
  expect([certificates.serving, certificates.authorities]).toEqual([first.serving, bundle]);
  certificates.notePublished(bundle);
  certificates.offer(second.serving, bundle);
  expect(certificates.serving).toEqual(second.serving);
});
