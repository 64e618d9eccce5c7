import { run, type RunOptions, type RunResult } from '../sandbox/run.js';
import { BANISTER_MAIN } from '../sandbox/servers.js';
import { toYaml } from '../yaml.js';

/** Runs the built command line. */
export function banister(args: string[], options?: RunOptions): Promise<RunResult> {
  return run(process.execPath, [BANISTER_MAIN, ...args], options);
}

export function yamlOf(...objects: object[]): string {
  return objects.map((object) => `---\n${toYaml(object)}`).join('');
}
