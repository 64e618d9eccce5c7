// The only module that imports these. The build of the command line swaps it for one that loads them on first use.
import { Environment } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';

export function celLibraries(): { Environment: typeof Environment; RE2JS: typeof RE2JS } {
  return { Environment, RE2JS };
}
