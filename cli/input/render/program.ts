import { execFile } from 'node:child_process';
import { decodeText } from '../files.js';
import { MAX_FILE_BYTES, MAX_RENDER_SECONDS } from '../limits.js';

/** A render that failed. The message is for the user. */
export class RenderError extends Error {}

export class MissingProgram extends RenderError {}

export class RenderTimeout extends RenderError {}

/** The output of one of the user's programs. No shell is involved. */
export function outputOf(program: string, args: string[], seconds = MAX_RENDER_SECONDS): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = {
      encoding: 'buffer',
      maxBuffer: MAX_FILE_BYTES,
      timeout: seconds * 1000,
      killSignal: 'SIGKILL',
    } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(decodeText(stdout));
      if (error.code === 'ENOENT') return reject(new MissingProgram(`${program} is not on the PATH`));
      const isTooLarge = error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER';
      if (error.killed && !isTooLarge) {
        const advice = 'If it needs longer, run it yourself and pipe its output to Banister';
        return reject(
          new RenderTimeout(`${program} did not finish in ${seconds} seconds, and was stopped. ${advice}`),
        );
      }
      // Node's own message repeats the arguments, and `--set` may hold a password.
      const cause = isTooLarge
        ? `its output is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB, which is the limit for one file`
        : stderr.toString().trim().replace(/\s+/g, ' ') || `it ended with ${error.signal ?? error.code}`;
      reject(new RenderError(`${program} failed: ${cause}`));
    });
    child.stdin?.end();
  });
}
