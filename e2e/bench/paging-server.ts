// Stands in for an API server that holds more than a real one can be loaded with in a benchmark's time.
import { createServer, type Server } from 'node:http';
import { apiVersionOf, RESOURCES } from '../../kube/resources.js';
import { unique } from '../../policies/model/collections.js';
import type { Json } from '../support/cluster.js';

export interface Collection {
  size: number;
  at(index: number): Json;
}

export function discoveryAt(pathname: string): object | undefined {
  const all = Object.values(RESOURCES);
  const groups = unique(all.filter(({ group }) => group).map(apiVersionOf));
  if (pathname === '/apis')
    return { groups: groups.map((groupVersion) => ({ preferredVersion: { groupVersion } })) };
  const served = all.filter((it) => pathname === `${it.group ? '/apis' : '/api'}/${apiVersionOf(it)}`);
  const resources = served.map((it) => ({ ...it, name: it.plural, verbs: ['get', 'list', 'watch'] }));
  return served.length > 0 ? { resources } : undefined;
}

/** Lists page, watches stay quiet, single objects are missing, and writes are echoed. `collections` are by plural. */
export function pagingServer(collections: ReadonlyMap<string, Collection>): Server {
  return createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, 'http://127.0.0.1');
    if (request.method !== 'GET') return void request.pipe(response);
    if (query.has('watch'))
      return void setTimeout(() => response.end(), Number(query.get('timeoutSeconds')) * 1000).unref();
    if (!query.has('limit')) {
      const found = discoveryAt(pathname);
      return void response.writeHead(found ? 200 : 404).end(JSON.stringify(found ?? {}));
    }
    const collection = collections.get(pathname.split('/').at(-1)!);
    const size = collection?.size ?? 0;
    const from = Number(query.get('continue'));
    const to = Math.min(size, from + Number(query.get('limit')));
    const items = Array.from({ length: to - from }, (_, offset) => collection!.at(from + offset));
    response.end(
      JSON.stringify({ metadata: { resourceVersion: '1', continue: to < size ? String(to) : '' }, items }),
    );
  });
}

export function kubeconfigFor(port: number): string {
  const cluster = { server: `http://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true };
  return JSON.stringify({
    clusters: [{ name: 'large', cluster }],
    users: [{ name: 'large', user: {} }],
    contexts: [{ name: 'large', context: { cluster: 'large', user: 'large' } }],
    'current-context': 'large',
  });
}
