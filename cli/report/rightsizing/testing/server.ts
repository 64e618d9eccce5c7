// A stand-in for Prometheus on loopback, for what a real one cannot be made to do.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach } from '@jest/globals';
import { MiB } from './workloads.js';

export type Handler = (params: URLSearchParams, response: ServerResponse, request: IncomingMessage) => void;

/** Gives a function that serves a handler and says at which URL. Each server ends with its test. */
export function useServers(): (handler: Handler) => Promise<string> {
  const servers: Server[] = [];
  afterEach(() => {
    for (const server of servers.splice(0)) server.close().closeAllConnections();
  });
  return async (handler) => {
    const server = createServer((request, response) =>
      handler(new URLSearchParams(request.url?.split('?')[1]), response, request),
    );
    servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  };
}

export interface Used {
  pod: string;
  container?: string;
  millicores?: number;
  mebibytes?: number;
  /** Up to now. */
  hours?: number;
  wasOomKilled?: boolean;
}

/** Answers each of the queries with steady usage, in any namespace. */
export function answering(pods: Used[], more = {}): Handler {
  return (params, response) => {
    const query = params.get('query') ?? '';
    const [start = 0, end = 0, step = 1] = ['start', 'end', 'step'].map((name) => Number(params.get(name)));
    const result = pods.flatMap((used): object[] => {
      const { pod, container = 'app', millicores = 200, mebibytes = 900, hours = 48 } = used;
      const metric = { pod, container };
      if (query.includes('memory')) return [{ metric, value: [0, String(mebibytes * MiB)] }];
      if (query.includes('OOMKilled')) return used.wasOomKilled ? [{ metric, value: [0, '1'] }] : [];
      if (!query.includes('cpu')) return [];
      const length = Math.min(Math.round((hours * 3600) / step), (end - start) / step + 1);
      return [{ metric, values: Array.from({ length }, (_, at) => [end - at * step, String(millicores)]) }];
    });
    response.end(JSON.stringify({ status: 'success', data: { result }, ...more }));
  };
}
