import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import type { Credentials } from './credentials.js';
import { ApiError, ConnectionError, messageOf } from './errors.js';
import { withFreshToken } from './kubeconfig.js';
import { backoff, sleep } from './timing.js';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** For the whole exchange, the body included. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Runs just before each attempt is sent, and throws to stop it. */
  guard?: () => void;
  /** How often to try again after a 429. */
  retries?: number;
}

const DEFAULT_TIMEOUT_MS = 30_000;
const DEFAULT_RETRIES = 5;
const IDLE_SOCKET_MS = 25_000;
const TOKEN_FILE_MAX_AGE_MS = 60_000;
const RELOAD_MIN_INTERVAL_MS = 10_000;

/** HTTP to one API server: keep-alive connections, credentials, timeouts and retries. */
export class Transport {
  private agent: http.Agent;
  private tokenReadAt = performance.now();
  private reloadedAt = -Infinity;
  private reloading: Promise<void> = Promise.resolve();
  private readonly timers = new WeakMap<IncomingMessage, NodeJS.Timeout>();

  constructor(
    private credentials: Credentials,
    private readonly reload?: () => Promise<Credentials>,
  ) {
    this.agent = createAgent(credentials);
  }

  get server(): string {
    return this.credentials.server;
  }

  async json<T>(call: Call): Promise<T> {
    const response = await this.open(call);
    const body = await text(response).catch((error: unknown) => {
      throw this.unreachable(error, call);
    });
    return JSON.parse(body) as T;
  }

  /** A body of any size. Unless the call has a `timeoutMs`, only a silence times out. */
  async *body(call: Call): AsyncGenerator<Buffer> {
    const response = await this.open(call);
    try {
      for await (const chunk of response as AsyncIterable<Buffer>) {
        if (call.timeoutMs === undefined) this.timers.get(response)?.refresh();
        yield chunk;
      }
    } catch (error) {
      throw this.unreachable(error, call);
    }
  }

  /** Resolves with a successful response, whose body is still to be read. */
  async open(call: Call): Promise<IncomingMessage> {
    for (let attempt = 1; ; attempt++) {
      await this.refreshTokenFile();
      const response = await this.send(call);
      const code = response.statusCode ?? 0;
      if (code < 300) return response;
      const error = ApiError.from(code, parseIfJson(await text(response).catch(messageOf)));
      if (code === 401 && attempt === 1 && this.reload) await this.reloadCredentials(this.reload);
      else if (code === 429 && attempt <= (call.retries ?? DEFAULT_RETRIES)) {
        const askedMs = Math.min(Number(response.headers['retry-after']) * 1000, 10_000);
        await sleep(askedMs || backoff(attempt, 250, 5000), call.signal);
      } else throw error;
    }
  }

  /** Where one connection has stalled, the idle ones beside it probably have too. */
  dropIdleConnections(): void {
    for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.agent.destroy();
  }

  private send(call: Call): Promise<IncomingMessage> {
    call.guard?.();
    call.signal?.throwIfAborted();
    const { method, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = call;
    const url = this.urlOf(call);
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const headers = this.headersOf(call, body);
    return new Promise((resolve, reject) => {
      const request = (url.protocol === 'http:' ? http : https).request(url, {
        method,
        headers,
        agent: this.agent,
        ...(this.credentials.proxyAgent && this.credentials.tls),
      });
      let response: IncomingMessage | undefined;
      const stop = (why: string): void => {
        (response ?? request).destroy(new Error(why));
        // A request that still waits for a proxy's tunnel reports no error until it has one.
        if (!request.socket) reject(this.unreachable(new Error(why), call));
      };
      const abort = (): void => stop('aborted');
      const timer = setTimeout(() => {
        stop(`no answer in ${timeoutMs / 1000} s`);
        this.dropIdleConnections();
      }, timeoutMs);
      signal?.addEventListener('abort', abort);
      request.on('close', () => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
      });
      request.on('response', (incoming) => {
        this.timers.set(incoming, timer);
        resolve((response = incoming.on('error', () => undefined)));
      });
      request.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as it is reused. A read is safe to repeat.
        const isStale = !response && request.reusedSocket && error.code === 'ECONNRESET' && method === 'GET';
        if (isStale) resolve(Promise.resolve(call).then((again) => this.send(again)));
        else reject(this.unreachable(error, call));
      });
      request.end(body);
    });
  }

  private urlOf({ path, query = {} }: Call): URL {
    const url = new URL(this.server.replace(/\/+$/, '') + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== '') url.searchParams.set(name, String(value));
    }
    return url;
  }

  private headersOf(call: Call, body: string | undefined): http.OutgoingHttpHeaders {
    const headers = {
      ...this.credentials.headers,
      accept: call.accept ?? 'application/json',
      'user-agent': 'banister',
    };
    if (body === undefined) return headers;
    const contentType = call.contentType ?? 'application/json';
    return { ...headers, 'content-type': contentType, 'content-length': Buffer.byteLength(body) };
  }

  private unreachable(cause: unknown, { method, path }: Call): ConnectionError {
    const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    return new ConnectionError(`cannot reach the API server at ${this.server}: ${why} (${method} ${path})`, {
      cause,
    });
  }

  private async refreshTokenFile(): Promise<void> {
    if (performance.now() - this.tokenReadAt < TOKEN_FILE_MAX_AGE_MS) return;
    this.tokenReadAt = performance.now();
    this.credentials = await withFreshToken(this.credentials).catch(() => this.credentials);
  }

  /** Calls that are refused together share one run of the exec plugin. */
  private reloadCredentials(reload: () => Promise<Credentials>): Promise<void> {
    if (performance.now() - this.reloadedAt < RELOAD_MIN_INTERVAL_MS) return this.reloading;
    this.reloadedAt = Infinity;
    const loading = this.credentials.tokenFile ? withFreshToken(this.credentials) : reload();
    this.reloading = loading
      .then((credentials) => {
        this.dropIdleConnections();
        // The kubeconfig's current context may have changed since: never follow it to another cluster.
        if (credentials.server !== this.server) return;
        this.credentials = credentials;
        this.agent = createAgent(credentials);
      })
      .finally(() => (this.reloadedAt = performance.now()));
    return this.reloading;
  }
}

function createAgent({ server, tls, proxyAgent }: Credentials): http.Agent {
  const options = { keepAlive: true, timeout: IDLE_SOCKET_MS, maxFreeSockets: 32 };
  if (proxyAgent) return proxyAgent(options);
  return server.startsWith('http:') ? new http.Agent(options) : new https.Agent({ ...options, ...tls });
}

function parseIfJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}
