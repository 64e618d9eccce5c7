import { type ChildProcess, type ChildProcessByStdio, spawn } from 'node:child_process';
import { once, setMaxListeners } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';

/**
 * Remembers the last list of process groups that it was sent. Its input closes when the owner is done or
 * dies, even by SIGKILL: it then kills those groups and removes the folder.
 */
const JANITOR_SCRIPT = `
trap '' INT TERM HUP
groups=
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
[ -z "$groups" ] || sleep 1
rm -rf -- "$1"
`;

const STOP_GRACE_MS = 40_000;

/** A program that runs in a process group of its own, and writes its output to a file. */
export class BackgroundProcess {
  /** Resolves with the exit code, or with null if a signal ended it or it could not start. */
  readonly exited: Promise<number | null>;
  running = true;
  private startError = '';

  constructor(
    readonly name: string,
    readonly logFile: string,
    private readonly child: ChildProcess,
  ) {
    this.exited = new Promise<number | null>((resolve) => {
      child.once('exit', resolve);
      child.once('error', (error) => {
        this.startError = error.message;
        resolve(null);
      });
    }).finally(() => (this.running = false));
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  logs(): string {
    return readFileSync(this.logFile, 'utf8') + this.startError;
  }

  logTail(lines = 15): string {
    return this.logs().trimEnd().split('\n').slice(-lines).join('\n');
  }

  /** Throws, with the end of its log, if the program has ended. */
  assertRunning(): void {
    if (!this.running) throw new Error(`${this.name} stopped. Its last output:\n${this.logTail()}`);
  }

  /** Signals the program and all that it started. */
  signal(signal: NodeJS.Signals): void {
    if (!this.running || this.pid === undefined) return;
    try {
      process.kill(-this.pid, signal);
    } catch {
      // It ended a moment ago.
    }
  }

  /** Stops it as a kubelet would: SIGTERM to the main process, and SIGKILL after a grace period. */
  async stop(): Promise<number | null> {
    this.signal('SIGCONT');
    this.child.kill('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), STOP_GRACE_MS);
    return this.exited.finally(() => clearTimeout(timer));
  }

  async kill(): Promise<void> {
    this.signal('SIGKILL');
    await this.exited;
  }
}

/** A temporary folder and the programs that run in it. Neither outlives this process, however it ends. */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'banister-'));
  private readonly daemons: BackgroundProcess[] = [];
  private readonly janitor: ChildProcessByStdio<Writable, null, null>;
  private readonly closing = new AbortController();
  private closed?: Promise<void>;

  constructor() {
    this.janitor = spawn('/bin/sh', ['-c', JANITOR_SCRIPT, 'banister-janitor', this.folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { PATH: `${process.env.PATH ?? ''}:/usr/bin:/bin` },
    });
    this.janitor.stdin.on('error', () => undefined);
    this.janitor.unref();
    setMaxListeners(0, this.signal);
  }

  /** Aborts when the workspace closes. */
  get signal(): AbortSignal {
    return this.closing.signal;
  }

  path(...segments: string[]): string {
    return join(this.folder, ...segments);
  }

  start(
    name: string,
    program: string,
    args: string[],
    env: NodeJS.ProcessEnv = process.env,
  ): BackgroundProcess {
    if (this.closed) throw new Error(`${name} was not started: the sandbox is shutting down`);
    const runs = this.daemons.filter((daemon) => daemon.name === name).length;
    const logFile = this.path(runs === 0 ? `${name}.log` : `${name}.${runs + 1}.log`);
    const log = openSync(logFile, 'a');
    const child = spawn(program, args, { detached: true, stdio: ['ignore', log, log], env });
    closeSync(log);

    const daemon = new BackgroundProcess(name, logFile, child);
    this.daemons.push(daemon);
    this.briefJanitor();
    void daemon.exited.then(() => this.briefJanitor());
    return daemon;
  }

  /** Kills every program and removes the folder. */
  close(): Promise<void> {
    this.closing.abort();
    this.closed ??= this.dismissJanitor();
    return this.closed;
  }

  private async dismissJanitor(): Promise<void> {
    await Promise.all(this.daemons.map((daemon) => daemon.kill()));
    if (this.janitor.exitCode !== null || this.janitor.signalCode !== null) return;
    this.janitor.ref();
    this.janitor.stdin.end('\n');
    await once(this.janitor, 'exit');
  }

  private briefJanitor(): void {
    const groups = this.daemons.filter((daemon) => daemon.running).map((daemon) => daemon.pid);
    if (this.janitor.stdin.writable) this.janitor.stdin.write(`${groups.join(' ')}\n`);
  }
}
