import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect, type TLSSocket } from 'node:tls';
import { percentile } from '../report.js';

/** A server that answers AdmissionReviews over TLS on loopback. */
export interface Target {
  pid: number;
  port: number;
  path: string;
  ca: string;
}

export interface Measurement {
  /** Of the server, all threads, for each admission. */
  cpuMicros: number;
  p99Millis: number;
}

const CONNECTIONS = 16;

/** Sends `count` requests, going round `bodies`, with one in flight on each of 16 connections. */
export async function drive(
  target: Target,
  bodies: string[],
  count: number,
  onAnswer?: (index: number, body: string) => void,
): Promise<Measurement> {
  const requests = bodies.map((body) => httpRequest(target.path, body));
  const callers = await Promise.all(Array.from({ length: CONNECTIONS }, () => Caller.open(target)));
  const waits: number[] = [];
  const cpuBefore = cpuMicros(target.pid);
  let sent = 0;
  await Promise.all(
    callers.map(async (caller) => {
      while (sent < count) {
        const index = sent++ % requests.length;
        const startedAt = performance.now();
        const answer = await caller.call(requests[index]!);
        waits.push(performance.now() - startedAt);
        onAnswer?.(index, answer);
      }
    }),
  );
  const spent = cpuMicros(target.pid) - cpuBefore;
  for (const caller of callers) caller.close();
  return { cpuMicros: spent / count, p99Millis: percentile(waits, 0.99) };
}

/** For each body: `allowed`, or the names of the rules that refuse it. */
export async function verdictsOf(target: Target, bodies: string[]): Promise<string[]> {
  const verdicts: string[] = [];
  await drive(target, bodies, bodies.length, (index, answer) => {
    const { allowed, status } = JSON.parse(answer).response;
    const rules = new Set<string>(status?.message.match(/\[[a-z][\w-]*\]/g));
    verdicts[index] = allowed ? 'allowed' : [...rules].sort().join('');
  });
  return verdicts;
}

/** Warms each side up, then measures them in turns, so that a slow moment of the machine hits both. */
export async function inTurns(
  sides: { target: Target; bodies: string[] }[],
  { rounds, count }: { rounds: number; count: number },
): Promise<Record<keyof Measurement, number[]>[]> {
  for (const { target, bodies } of sides) await drive(target, bodies, count * 2);
  const results = sides.map(() => ({ cpuMicros: [] as number[], p99Millis: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const [side, { target, bodies }] of sides.entries()) {
      const { cpuMicros, p99Millis } = await drive(target, bodies, count);
      results[side]!.cpuMicros.push(cpuMicros);
      results[side]!.p99Millis.push(p99Millis);
    }
  }
  return results;
}

export function residentMegabytes(pid: number): number {
  const status = `/proc/${pid}/status`;
  const kibibytes = existsSync(status)
    ? /VmRSS:\s*(\d+)/.exec(readFileSync(status, 'utf8'))![1]
    : ps(pid, 'rss');
  return (Number(kibibytes) * 1024) / 1e6;
}

function cpuMicros(pid: number): number {
  if (!existsSync('/proc/self/stat')) {
    return (
      ps(pid, 'time')
        .split(':')
        .reduce((total, part) => total * 60 + Number(part), 0) * 1e6
    );
  }
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * 10_000;
}

function ps(pid: number, column: string): string {
  return execFileSync('ps', ['-o', `${column}=`, '-p', String(pid)], { encoding: 'utf8' }).trim();
}

function httpRequest(path: string, body: string): Buffer {
  const headers = [
    'host: 127.0.0.1',
    'content-type: application/json',
    `content-length: ${Buffer.byteLength(body)}`,
  ];
  return Buffer.from(`POST ${path} HTTP/1.1\r\n${headers.join('\r\n')}\r\n\r\n${body}`);
}

/** HTTP on a bare socket: with `node:https` the load generator would be the bottleneck. */
class Caller {
  private received = '';
  private waiting?: { resolve: (body: string) => void; reject: (error: Error) => void };

  private constructor(private readonly socket: TLSSocket) {
    socket.setNoDelay().setEncoding('latin1');
    socket.on('data', (chunk: string) => this.receive(chunk));
    socket.on('close', () => this.waiting?.reject(new Error('the server hung up')));
  }

  static async open({ port, ca }: Target): Promise<Caller> {
    const socket = connect({ host: '127.0.0.1', port, ca });
    await once(socket, 'secureConnect');
    return new Caller(socket);
  }

  call(request: Buffer): Promise<string> {
    this.socket.write(request);
    return new Promise((resolve, reject) => (this.waiting = { resolve, reject }));
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(chunk: string): void {
    this.received += chunk;
    const headEnd = this.received.indexOf('\r\n\r\n');
    if (headEnd < 0) return;
    const length = /content-length: (\d+)/i.exec(this.received.slice(0, headEnd))?.[1];
    if (length === undefined || !this.received.startsWith('HTTP/1.1 200')) {
      return this.waiting?.reject(new Error(`unexpected answer: ${this.received.slice(0, 400)}`));
    }
    const body = this.received.slice(headEnd + 4);
    if (body.length < Number(length)) return;
    this.received = '';
    this.waiting?.resolve(body);
  }
}
