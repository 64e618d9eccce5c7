import { packagePath } from '../package-files.js';
import { banister } from './banister.js';

/** A sample of a fault, headed by its right result. */
export const faultFile = (name: string): string =>
  packagePath('e2e', 'fixtures', 'faults', 'admission', `${name}.yaml`);

/** The JSON that a command prints for a sample, with its exit code. */
export async function resultFor(name: string, ...command: string[]) {
  const { code, stdout, stderr } = await banister([...command, '-o', 'json', faultFile(name)]);
  return { code, stderr, ...JSON.parse(stdout) };
}
