import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { expect } from '@jest/globals';
import { processesMentioning } from '../../cli/sandbox/testing/processes.js';
import { eventually } from '../../cli/sandbox/wait.js';
import { Workspace } from '../../cli/sandbox/workspace.js';

/** A long-running command as a terminal would run it: in its own process group, here with its own TMPDIR. */
export class RunningCommand {
  stdout = '';
  stderr = '';
  /** The exit code, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  readonly child: ChildProcessWithoutNullStreams;
  private readonly workspace = new Workspace();
  private readonly temporary = this.workspace.path('tmp');

  constructor(program: string, args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
    mkdirSync(this.temporary);
    const env = { ...process.env, TMPDIR: this.temporary, ...options.env };
    this.child = spawn(program, args, { cwd: options.cwd, env, detached: true });
    this.child.stdout.on('data', (chunk: Buffer) => (this.stdout += chunk.toString()));
    this.child.stderr.on('data', (chunk: Buffer) => (this.stderr += chunk.toString()));
    this.ended = once(this.child, 'close').then(([code, signal]) => code ?? signal);
  }

  /** Waits for the pattern in either output. Gives its first group, or else all that it matched. */
  async prints(pattern: RegExp): Promise<string> {
    const find = () => pattern.exec(this.stdout + this.stderr);
    await eventually(() => find() !== null || this.child.exitCode !== null, {
      timeoutMs: 240_000,
      intervalMs: 50,
    });
    const match = find();
    if (!match) throw new Error(`it ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
    return match[1] ?? match[0];
  }

  pressControlC(): void {
    process.kill(-this.child.pid!, 'SIGINT');
  }

  /** What it has started and not yet removed. */
  leftovers(): { processes: string[]; folders: string[] } {
    const folders = readdirSync(this.temporary).filter((name) => name.startsWith('banister-'));
    return { processes: processesMentioning(this.temporary), folders };
  }

  /** Of the process that it started whose command line holds `text`. */
  pidOf(text: string): number {
    const line = this.leftovers().processes.find((candidate) => candidate.includes(text));
    if (!line) throw new Error(`it started no "${text}"`);
    return parseInt(line);
  }

  expectNoLeftovers(): void {
    expect(this.leftovers()).toEqual({ processes: [], folders: [] });
  }

  async dispose(): Promise<void> {
    if (this.child.exitCode === null && this.child.signalCode === null) this.pressControlC();
    await this.ended;
    await this.workspace.close();
  }
}
