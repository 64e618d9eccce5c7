import { HOUR, MINUTE, parseDuration, SECOND } from '../../policies/model/duration.js';
import { didYouMean, quote } from '../../policies/model/wording.js';

/** Every timer of the controller, in milliseconds. `--timings` overrides them by name. */
export const DEFAULT_TIMINGS = {
  batchIdle: SECOND,
  batchMax: 10 * SECOND,
  replan: 10 * SECOND,
  nomination: 20 * SECOND,
  unavailable: 3 * MINUTE,
  launchTimeout: 5 * MINUTE,
  registrationTimeout: 15 * MINUTE,
  poolBackoff: 5 * MINUTE,
  poolBackoffMax: 4 * HOUR,
  drainPoll: SECOND,
  replicaGap: SECOND,
  stuckPod: MINUTE,
  instancePoll: 5 * SECOND,
  orphanPoll: 2 * MINUTE,
  orphanAge: 30 * SECOND,
  refresh: MINUTE,
  disruptionPoll: 5 * SECOND,
  consolidationWait: 15 * SECOND,
  taintSettle: 2 * SECOND,
  replacementTimeout: 10 * MINUTE,
  repairAfter: 30 * MINUTE,
  restart: SECOND,
  hang: 2 * MINUTE,
};

export type Timings = Readonly<typeof DEFAULT_TIMINGS>;

/** Reads `batchIdle=2s,batchMax=30s`, over `base`. */
export function parseTimings(text: string, base: Timings = DEFAULT_TIMINGS): Timings {
  const entries = text.split(',').filter((entry) => entry.trim() !== '');
  return { ...base, ...Object.fromEntries(entries.map(parseTiming)) };
}

function parseTiming(entry: string): [string, number] {
  const [name = '', ...rest] = entry.trim().split('=');
  const names = Object.keys(DEFAULT_TIMINGS);
  if (!names.includes(name)) {
    const hint = didYouMean(name, names) ?? `Use ${names.join(', ')}.`;
    throw new Error(`No timer is named ${quote(name)}. ${hint}`);
  }
  const duration = parseDuration(rest.join('=')) ?? 0;
  if (duration < 1 || duration > 24 * HOUR) {
    throw new Error(`${name} needs a duration from 1ms to 24h, such as ${name}=30s.`);
  }
  return [name, duration];
}
