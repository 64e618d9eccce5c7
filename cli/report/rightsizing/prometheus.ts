// Prometheus's query API. Every failure is a `QueryError`, whose message holds no secret.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { EnvironmentAgent } from '../../../kube/proxy-agents.js';
import { SECOND } from '../../../policies/model/duration.js';
import { isRecord, parsedOrNothing, valueAt } from '../../../policies/model/objects.js';
import { MiB } from '../../../policies/model/resources.js';
import { DEFAULTS, type PrometheusOptions } from './options.js';

/** The time is in seconds. */
export type Point = [time: number, value: string];

export interface Series {
  metric: Partial<Record<string, string>>;
  /** An instant query gives one. */
  values: Point[];
}

export interface Answer {
  series: Series[];
  /** Thanos and remote read say here that a part of the data is missing. */
  warnings: string[];
}

export class QueryError extends Error {
  constructor(
    readonly kind: 'timeout' | 'unavailable' | 'tooLarge' | 'refused',
    message: string,
  ) {
    super(message);
  }
}

const MAX_ANSWER_BYTES = 128 * MiB;
const MAX_QUOTED = 200;
const GREETING_TIMEOUT = 10 * SECOND;
const RETRY_AFTER = SECOND / 2;
/** As Prometheus, Thanos, Mimir and VictoriaMetrics word their limits. */
const OVER_A_LIMIT = /too many samples|exceed|\blimit\b|maxSamples/i;

export class Prometheus {
  /** With no credentials and no query. */
  readonly address: string;
  private readonly url: URL;
  private readonly headers: http.OutgoingHttpHeaders;
  private readonly secrets: string[];
  private readonly timeout: number;
  private readonly agent = new EnvironmentAgent({});
  private readonly closed = new AbortController();

  constructor(private readonly options: PrometheusOptions) {
    this.url = new URL(options.prometheus ?? '');
    this.address = this.url.origin + this.url.pathname.replace(/(\/api\/v1)?\/*$/, '');
    this.timeout = Math.min(options.prometheusTimeout ?? DEFAULTS.prometheusTimeout, 2 ** 31 - 1);
    const token = options.prometheusTokenFile?.token ?? options.prometheusToken;
    const [user = '', password = ''] = [this.url.username, this.url.password].map(decodeURIComponent);
    const basic = user || password ? Buffer.from(`${user}:${password}`).toString('base64') : undefined;
    const authorization = token ? `Bearer ${token}` : basic && `Basic ${basic}`;
    this.secrets = [token, basic, password || user].filter((secret): secret is string => !!secret);
    this.headers = {
      accept: 'application/json',
      'accept-encoding': 'gzip',
      'user-agent': 'banister',
      ...(authorization && { authorization }),
      ...(options.prometheusTenant && { 'x-scope-orgid': options.prometheusTenant }),
    };
  }

  /** Asks what needs no data, so that a server which hangs or refuses is soon found out. */
  async greet(): Promise<void> {
    await this.ask('query', { query: 'vector(1)' }, Math.min(this.timeout, GREETING_TIMEOUT));
  }

  instant(query: string, time: number): Promise<Answer> {
    return this.ask('query', { query, time });
  }

  range(query: string, start: number, end: number, step: number): Promise<Answer> {
    return this.ask('query_range', { query, start, end, step });
  }

  /** Ends the queries that are under way. */
  close(): void {
    this.closed.abort();
  }

  private async ask(
    route: string,
    params: Record<string, string | number>,
    timeout = this.timeout,
  ): Promise<Answer> {
    const url = new URL(`${this.address}/api/v1/${route}${this.url.search}`);
    for (const [name, value] of Object.entries(params)) url.searchParams.set(name, String(value));
    try {
      return await this.get(url, timeout);
    } catch (error) {
      if (!(error instanceof QueryError) || error.kind !== 'unavailable') throw error;
      await sleep(RETRY_AFTER);
      return this.get(url, timeout);
    }
  }

  private async get(url: URL, timeout: number): Promise<Answer> {
    const timer = AbortSignal.timeout(Math.ceil(timeout));
    try {
      const request = (url.protocol === 'https:' ? https : http).get(url, {
        agent: this.agent,
        headers: this.headers,
        ca: this.options.prometheusCaFile?.pem,
        signal: AbortSignal.any([timer, this.closed.signal]),
      });
      // An error after the headers also ends the body, and is reported from there.
      request.on('error', () => undefined);
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      return this.answerIn(response.statusCode ?? 0, await bodyOf(response));
    } catch (error) {
      if (error instanceof QueryError) throw error;
      if (timer.aborted) throw new QueryError('timeout', `no answer in ${timeout / SECOND} s`);
      const { message, code = '' } = error as NodeJS.ErrnoException;
      const hint = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(code) ? '; see --prometheus-ca-file' : '';
      throw new QueryError('unavailable', this.quoted(message || code) + hint);
    }
  }

  private answerIn(status: number, text: string): Answer {
    const body = parsedOrNothing(text);
    const result = valueAt(body, 'data.result');
    if (status === 200 && valueAt(body, 'status') === 'success' && Array.isArray(result)) {
      const warnings = [valueAt(body, 'warnings') ?? []].flat().map((it) => this.quoted(JSON.stringify(it)));
      if (valueAt(body, 'isPartial') === true) warnings.push('"a partial response"');
      // Notes on a query's style say nothing of the data.
      return { series: result.map(seriesOf), warnings: warnings.filter((it) => !it.startsWith('"PromQL ')) };
    }
    const said = valueAt(body, 'error');
    const cause = typeof said === 'string' ? this.quoted(said) : meaningOf(status);
    const message = `HTTP ${status}: ${cause}`;
    if (valueAt(body, 'errorType') === 'timeout' || status === 504) throw new QueryError('timeout', message);
    if ([400, 422].includes(status) && OVER_A_LIMIT.test(cause)) throw new QueryError('tooLarge', message);
    throw new QueryError(status >= 500 || status === 429 ? 'unavailable' : 'refused', message);
  }

  /** A proxy may repeat the request's headers in its error. */
  private quoted(text: string): string {
    const safe = this.secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
    return safe.replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTED);
  }
}

async function bodyOf(response: IncomingMessage): Promise<string> {
  const isPacked = response.headers['content-encoding'] === 'gzip';
  const stream: Readable = isPacked ? pipeline(response, createGunzip(), () => undefined) : response;
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of stream as AsyncIterable<Buffer>) {
    size += part.length;
    if (size > MAX_ANSWER_BYTES) throw new QueryError('tooLarge', `over ${MAX_ANSWER_BYTES / MiB} MiB`);
    parts.push(part);
  }
  return Buffer.concat(parts).toString();
}

function seriesOf(item: unknown): Series {
  const metric = valueAt(item, 'metric');
  const values = valueAt(item, 'values') ?? [valueAt(item, 'value')];
  const hasLabels = isRecord(metric) && Object.values(metric).every((value) => typeof value === 'string');
  if (!hasLabels || !Array.isArray(values) || !values.every(Array.isArray))
    throw new QueryError('refused', 'the answer is not a list of series');
  return { metric, values } as Series;
}

function meaningOf(status: number): string {
  if (status === 401 || status === 403) return 'it needs other credentials; see --prometheus-token-file';
  if (status >= 300 && status < 400) return 'a redirect, which is not followed; give the final URL';
  if (status < 300 || status === 404) return "the answer is not from Prometheus's API; check the URL's path";
  return http.STATUS_CODES[status] ?? 'no cause given';
}
