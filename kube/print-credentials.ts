// The child process of `loadCredentials`. It reads kubeconfig entries as JSON, and prints their credentials.
import { json } from 'node:stream/consumers';
import { resolveCredentials } from './credentials.js';
import type { ChosenEntries } from './kubeconfig-files.js';

try {
  const { entries } = (await json(process.stdin)) as { entries?: ChosenEntries };
  console.log(JSON.stringify(await resolveCredentials(entries)));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
