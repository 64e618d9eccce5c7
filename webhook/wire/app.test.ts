import { once } from 'node:events';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Certificates } from '../../certs/index.js';
import { rotate } from '../../certs/rotation.js';
import { admissionReview, post } from '../../e2e/support/admission.js';
import { pod } from '../../e2e/support/builders.js';
import { silentLogger as logger } from '../../kube/index.js';
import { offlineAdmissions } from '../testing/offline.js';
import { AdmissionApp } from './app.js';
import { MAX_DEPTH } from './json.js';
import { MAX_BODY_BYTES } from './read-body.js';
import { TlsServer } from './tls-server.js';

const { admissions, metrics } = offlineAdmissions({
  spec: { rules: [{ name: 'sized', podRequests: { requests: ['cpu'] } }] },
});
const GOOD = JSON.stringify(admissionReview(pod('good')));
let server: TlsServer;
let url: string;
let ca: string;

const send = (body: string | Buffer, path = '/validate?timeout=5s', options = {}) =>
  post(url + path, body, { ca, ...options });

/** A good review whose deepest value is this deep. */
function nested(depth: number): string {
  return `${GOOD.slice(0, -1)},"more":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;
}

beforeAll(async () => {
  const keyring = await rotate(
    {},
    { now: Date.now(), hosts: ['127.0.0.1'], lifetimeMs: 3_600_000, isTrusted: () => true },
  );
  const certificates = new Certificates(0);
  certificates.offer(keyring.serving, [(ca = keyring.authority.cert)]);
  server = new TlsServer(
    new AdmissionApp({ validate: admissions.validate, mutate: admissions.mutate, logger, metrics }),
    certificates,
    logger,
  );
  url = `https://127.0.0.1:${await server.listen('127.0.0.1', 0)}`;
});
afterAll(() => server.drain(0));

test('a denial is a 403 inside a 200, with the uid and an audit annotation', async () => {
  const { code, body } = await send(
    JSON.stringify(admissionReview(pod('bad', { requests: {} }), { uid: 'a"\\é' })),
  );
  expect(code).toBe(200);
  expect(JSON.parse(body)).toMatchObject({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid: 'a"\\é',
      allowed: false,
      status: { code: 403, message: expect.stringContaining('[sized]') },
      auditAnnotations: { violations: 'rules/sized=deny' },
    },
  });
});

test.each([
  ['nothing', '', 400],
  ['half a review', GOOD.slice(0, 200), 400],
  ['null', 'null', 400],
  ['a list', '[]', 400],
  ['bytes', Buffer.from([0xff, 0xfe, 0]), 400],
  ['no request', '{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}', 400],
  ['no uid', GOOD.replace('"uid"', '"uuid"'), 400],
  ['no object', GOOD.replace('"object"', '"other"'), 400],
  ['200 levels', nested(200), 200],
  ['201 levels', nested(201), 200],
  ['as many levels as the API server allows', nested(MAX_DEPTH), 200],
  ['one level more', nested(MAX_DEPTH + 1), 400],
  ['as many levels in a large body', nested(MAX_DEPTH).padEnd(100_000), 200],
  ['one level more in a large body', nested(MAX_DEPTH + 1).padEnd(100_000), 400],
  ['a million levels', nested(1_000_000), 400],
  ['brackets in a string', `${GOOD.slice(0, -1)},"more":"\\"${'['.repeat(300)}\\\\"}`.padEnd(100_000), 200],
  ['exactly 40 MiB', GOOD.padEnd(MAX_BODY_BYTES), 200],
  ['one byte more', GOOD.padEnd(MAX_BODY_BYTES + 1), 413],
])('%s gets its code on both paths, and the server goes on', async (_name, body, code) => {
  expect((await send(body)).code).toBe(code);
  expect((await send(body, '/mutate', { headers: { 'transfer-encoding': 'chunked' } })).code).toBe(code);
  expect((await send(GOOD)).body).toContain('"allowed":true');
});

test('two objects of 3 MiB of "<" are judged, also when several such reviews come at once', async () => {
  const large = pod('large', { annotations: { text: '<'.repeat(3 * 1024 * 1024) } });
  const unsized = { ...large, spec: pod('large', { requests: {} }).spec };
  const review = admissionReview(unsized, { operation: 'UPDATE', oldObject: large });
  const body = Buffer.from(JSON.stringify(review).split('<').join('\\u003c'));
  expect(body.length).toBeGreaterThan(36 * 1024 * 1024);
  const answers = await Promise.all([1, 2, 3, 4].map(() => send(body)));
  for (const answer of answers) expect(answer.body).toContain('"allowed":false');
}, 60_000);

test('other paths and methods are refused', async () => {
  expect((await send(GOOD, '/other')).code).toBe(404);
  expect((await send('', '/validate', { method: 'GET' })).code).toBe(405);
});

test('a caller cannot add metric labels', async () => {
  await send(JSON.stringify(admissionReview({ ...pod('odd'), kind: 'MadeUp' })));
  const scraped = await metrics.registry.metrics();
  expect(scraped).toContain('kind="other"');
  expect(scraped).not.toContain('MadeUp');
});

test('draining finishes a request in flight, and takes no new connection', async () => {
  const call = request(`${url}/validate`, { method: 'POST', ca, headers: { expect: '100-continue' } });
  await once(call, 'continue');
  const drained = server.drain(0);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await expect(send(GOOD)).rejects.toThrow('ECONNREFUSED');
  const [response] = await once(call.end(GOOD), 'response');
  expect(response.headers.connection).toBe('close');
  expect(await text(response)).toContain('"allowed":true');
  await drained;
});
