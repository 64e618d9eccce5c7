import { InvalidArgumentError } from 'commander';
import { DEFAULT_TIMINGS, type Timings } from '../controller/operator/timings.js';
import { HOUR, parseDuration } from '../policies/model/duration.js';
import { didYouMean, quote } from '../policies/model/wording.js';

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
    throw new InvalidArgumentError(`No timer is named ${quote(name)}. ${hint}`);
  }
  const duration = parseDuration(rest.join('=')) ?? 0;
  if (duration < 1 || duration > 24 * HOUR) {
    throw new InvalidArgumentError(`${name} needs a duration from 1ms to 24h, such as ${name}=30s.`);
  }
  return [name, duration];
}
