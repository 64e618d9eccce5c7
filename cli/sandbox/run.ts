import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';

export interface RunOptions {
  stdin?: string;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  signal?: AbortSignal;
}

export interface RunResult {
  /** Null if a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a short-lived program to its end, whatever its exit code. `env` adds to this process's. */
export async function run(program: string, args: string[], options: RunOptions = {}): Promise<RunResult> {
  const { cwd, signal } = options;
  const child = spawn(program, args, { cwd, signal, env: { ...process.env, ...options.env } });
  // A program may end without reading its input.
  child.stdin.on('error', () => undefined).end(options.stdin);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code: child.exitCode, stdout, stderr };
}

/** The standard output of a program that must succeed. */
export async function outputOf(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code === 0) return stdout;
  throw new Error(`${basename(program)} ${args.join(' ')} failed: ${stderr.trim() || stdout.trim()}`);
}
