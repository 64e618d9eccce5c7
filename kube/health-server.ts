import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import type { Registry } from 'prom-client';
import { messageOf } from './errors.js';

export interface HealthOptions {
  host: string;
  port: number;
  registry: Registry;
  /** Why the process is not ready, or `undefined` when it is. */
  whyNotReady: () => string | undefined;
}

export interface HealthServer {
  port: number;
  close: () => void;
}

/** Serves `/healthz`, `/readyz` and `/metrics` over plain HTTP. */
export async function serveHealth(options: HealthOptions): Promise<HealthServer> {
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0], options)
      .catch((error: unknown): Answer => ({ code: 500, body: `${messageOf(error)}\n` }))
      .then(({ code, body, type = 'text/plain; charset=utf-8' }) =>
        response.writeHead(code, { 'content-type': type }).end(body),
      );
  });
  const port = await listen(server, options.host, options.port);
  return { port, close: () => server.close().closeAllConnections() };
}

/** Resolves with the port, which the system chooses if `port` is 0. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  // Given no host, Node.js takes "::" too, but falls back to IPv4 where the kernel has no IPv6.
  await once(server.listen(port, host === '::' ? undefined : host), 'listening').catch((error: unknown) => {
    throw new Error(`cannot listen on ${host}:${port}: ${messageOf(error)}`);
  });
  return (server.address() as AddressInfo).port;
}

interface Answer {
  code: number;
  body: string;
  type?: string;
}

async function answer(path: string | undefined, { registry, whyNotReady }: HealthOptions): Promise<Answer> {
  if (path === '/metrics') return { code: 200, body: await registry.metrics(), type: registry.contentType };
  if (path !== '/healthz' && path !== '/readyz') return { code: 404, body: 'not found\n' };
  const problem = path === '/readyz' ? whyNotReady() : undefined;
  return problem === undefined ? { code: 200, body: 'ok\n' } : { code: 503, body: `${problem}\n` };
}
