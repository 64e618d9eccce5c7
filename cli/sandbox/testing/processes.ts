import { execFileSync } from 'node:child_process';

/** The command lines of the live processes that mention `text`, such as a sandbox's folder. */
export function processesMentioning(text: string): string[] {
  const table = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], {
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  return table.split('\n').filter((line) => line.includes(text));
}
