import { gzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { workload } from '../../../policies/testing/objects.js';
import { reportOn } from '../testing/dumps.js';
import { answering, type Handler, useServers } from './testing/server.js';
import { NODE, podOf } from './testing/workloads.js';

const serve = useServers();
const CART = podOf('cart');
const healthy = answering([{ pod: CART.metadata.name }]);

const failing =
  (status: number, body: unknown = '', headers = {}): Handler =>
  (_params, response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

/** Healthy but for the queries that have this text. */
const only =
  (text: string, handler: Handler): Handler =>
  (params, ...rest) =>
    (params.get('query')?.includes(text) ? handler : healthy)(params, ...rest);

const cartsIn = (...namespaces: string[]) =>
  namespaces.map((namespace) => podOf('cart', undefined, { namespace }));

const ownersOf = (pods) =>
  pods.map(({ metadata: { namespace } }) => workload({ name: 'cart', meta: { namespace } }));

const reportWith = async (handler: Handler, options = {}, pods = [CART]) =>
  reportOn([NODE, pods, ownersOf(pods)], { prometheus: await serve(handler), ...options });

const SOON = { prometheusTimeout: 50 };

test.each<[string, Handler, string, object]>([
  ['hangs', () => undefined, 'no answer in 0.05 s', SOON],
  ['stalls in its answer', (_params, response) => response.write('{'), 'no answer in 0.05 s', SOON],
  ['drops the connection', (_params, response) => response.destroy(), 'socket hang up', {}],
  ['is down', failing(503), 'HTTP 503: Service Unavailable', {}],
  ['wants a token', failing(401), 'see --prometheus-token-file', {}],
  ['redirects', failing(302, '', { location: '/login' }), 'a redirect, which is not followed', {}],
  ['is a web page', failing(200, '<html>'), "not from Prometheus's API", {}],
  ['sends broken gzip', failing(200, 'plain', { 'content-encoding': 'gzip' }), 'incorrect header check', {}],
  ['sends no series', failing(200, { status: 'success', data: { result: [7] } }), 'not a list of series', {}],
  ['fails only for OOM kills', only('OOMKilled', failing(400, { error: 'no' })), 'HTTP 400: no', {}],
  ['times out by itself', only('cpu', failing(503, { errorType: 'timeout' })), '--window', {}],
  [
    'allows no part of a query',
    only('cpu', failing(422, { error: 'too many samples' })),
    'too many samples',
    {},
  ],
  ['has no cAdvisor', answering([]), 'It must scrape cAdvisor', {}],
])('the rest of the report comes when Prometheus %s', async (_name, handler, cause, options) => {
  const [report, plain] = [
    await reportWith(handler, options),
    await reportOn([NODE, CART, ownersOf([CART])]),
  ];
  expect(report.warnings).toEqual([...plain.warnings, expect.stringContaining(cause)]);
  const { pricePerHour, teams, savings, exposure } = plain;
  expect(report).toMatchObject({ pricePerHour, teams, savings, exposure, rightsizing: [] });
});

test('a namespace that fails takes no other with it', async () => {
  const report = await reportWith(only('"bad"', failing(403)), {}, cartsIn('bad', 'shop'));
  expect(report.rightsizing).toMatchObject([{ workload: 'shop/cart' }]);
  expect(report.history?.skipped).toMatchObject([{ workload: 'bad/cart' }]);
  expect(report.warnings).toEqual([expect.stringContaining('failed for 1 namespace (bad)')]);
});

test('a server that stays down is not asked for every namespace', async () => {
  const asked = new Set<string | null>();
  const down: Handler = (params, ...rest) => {
    asked.add(params.get('query'));
    failing(503)(params, ...rest);
  };
  const pods = cartsIn(...Array.from({ length: 30 }, (_, at) => `team-${at}`));
  const { warnings } = await reportWith(only('namespace', down), {}, pods);
  expect(warnings).toEqual([
    expect.stringMatching(/failed for 30 namespaces.*: HTTP 503: Service Unavailable\.$/),
  ]);
  expect(asked.size).toBeLessThan(10);
});

test('a query that fails once is asked again', async () => {
  let tries = 0;
  const report = await reportWith(
    only('memory', (...all) => (++tries === 1 ? failing(502) : healthy)(...all)),
  );
  expect(report).toMatchObject({ rightsizing: [{ memoryMiB: 1035 }], warnings: [] });
});

test('a namespace takes four queries, however many pods it has', async () => {
  let queries = 0;
  const pods = Array.from({ length: 12 }, (_, at) => podOf(`app${at}`));
  const answer = answering(pods.map(({ metadata }) => ({ pod: metadata.name })));
  const counting: Handler = (...all) => {
    queries++;
    answer(...all);
  };
  const { rightsizing } = await reportWith(only('namespace', counting), {}, pods);
  expect([rightsizing.length, queries]).toEqual([12, 4]);
});

test('a partial answer is a warning, and a note on style is not', async () => {
  const warnings = ['store eu-1 is down', 'PromQL info: not a counter'];
  const report = await reportWith(answering([{ pod: CART.metadata.name }], { warnings }));
  expect(report.warnings).toEqual([expect.stringMatching(/It said "store eu-1 is down"\.$/)]);
  expect(report.rightsizing[0]?.cautions).toEqual([expect.stringContaining('left out some data')]);
});

test('credentials, the tenant and the path are sent, and no secret is in the report', async () => {
  const seen: unknown[] = [];
  const url = await serve((_params, response, { url: path, headers }) => {
    seen.push([path?.split('&')[0], headers.authorization, headers['x-scope-orgid']]);
    const error = `refused ${headers.authorization}`;
    response.writeHead(403, { 'content-encoding': 'gzip' }).end(gzipSync(JSON.stringify({ error })));
  });
  const reports = [
    await reportOn([NODE, CART, ownersOf([CART])], {
      prometheus: `${url}/p/?a=1`,
      prometheusToken: 's3cret',
      prometheusTenant: 't',
    }),
    await reportOn([NODE, CART, ownersOf([CART])], {
      prometheus: `${url.replace('//', '//me:s3cret%21@')}/api/v1?a=1`,
    }),
  ];
  expect(seen).toEqual([
    ['/p/api/v1/query?a=1', 'Bearer s3cret', 't'],
    ['/api/v1/query?a=1', `Basic ${btoa('me:s3cret!')}`, undefined],
  ]);
  for (const { warnings } of reports)
    expect(warnings).toEqual([expect.stringMatching(/refused \w+ \*\*\*\.$/)]);
  expect(JSON.stringify(reports)).not.toContain('s3cret');
});
