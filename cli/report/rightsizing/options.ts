import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { HOUR, MINUTE, parseDuration } from '../../../policies/model/duration.js';
import { decodeText } from '../../input/files.js';

/** Durations are in milliseconds. A flag that names a file holds the file's content, read when it is parsed. */
export interface PrometheusOptions {
  prometheus?: string;
  prometheusToken?: string;
  prometheusTokenFile?: { token: string };
  prometheusCaFile?: { pem: string };
  prometheusTenant?: string;
  prometheusLabel?: Record<string, string>;
  prometheusTimeout?: number;
  window?: number;
  minHistory?: number;
  cpuPercentile?: number;
}

const DAY = 24 * HOUR;
const LONGEST_DAYS = 366;

export const DEFAULTS = { window: 7 * DAY, minHistory: DAY, cpuPercentile: 95, prometheusTimeout: MINUTE };

export function addPrometheusOptions(command: Command): Command {
  const duration = (flag: string, about: string, value: number, shown: string): Option =>
    new Option(`${flag} <duration>`, about).argParser(parseSpan).default(value, shown);
  return command
    .option('--prometheus <url>', 'recommend requests from the usage that this Prometheus knows', parseUrl)
    .addOption(duration('--window', 'how far back to look, such as 36h or 2w', DEFAULTS.window, '7d'))
    .option(
      '--min-history <duration>',
      'recommend nothing on less (default: 1d, or half of a window under 2d)',
      parseSpan,
    )
    .option('--cpu-percentile <n>', 'the percentile of CPU to cover', parsePercentile, DEFAULTS.cpuPercentile)
    .addOption(
      new Option(
        '--prometheus-token <token>',
        'a bearer token; other users can see a flag, so use its variable',
      )
        .argParser((text) => headerValue(text, '--prometheus-token'))
        .conflicts('prometheusTokenFile'),
    )
    .option('--prometheus-token-file <file>', 'a file with a bearer token', readToken)
    .option('--prometheus-ca-file <file>', 'the authorities to trust, as PEM', readAuthorities)
    .option('--prometheus-tenant <id>', 'the X-Scope-OrgID, for Mimir and Cortex', (text) =>
      headerValue(text, '--prometheus-tenant'),
    )
    .option('--prometheus-label <name=value>', 'read only series with this label; may be repeated', addLabel)
    .addOption(duration('--prometheus-timeout', 'for one query', DEFAULTS.prometheusTimeout, '1m'));
}

/** It throws a plain error, because Commander's own would print the password. */
function parseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new Error('--prometheus needs an http or https URL, such as http://localhost:9090');
  try {
    decodeURIComponent(`${url.username}:${url.password}`);
  } catch {
    throw new Error('--prometheus: write a "%" in the user or the password as %25');
  }
  return url.href;
}

function parseSpan(text: string): number {
  const inHours = text.replace(
    /(\d+(?:\.\d+)?)([dw])/g,
    (_all, amount: string, unit: string) => `${Number(amount) * (unit === 'w' ? 168 : 24)}h`,
  );
  const span = parseDuration(inHours) ?? 0;
  if (span < 1 || span > LONGEST_DAYS * DAY)
    throw new InvalidArgumentError(`Use a duration such as 90s, 36h, 7d or 2w, up to ${LONGEST_DAYS}d.`);
  return span;
}

function parsePercentile(text: string): number {
  const percentile = Number(text);
  if (!(percentile >= 50 && percentile <= 100))
    throw new InvalidArgumentError('Use a number from 50 to 100.');
  return percentile;
}

function addLabel(text: string, labels: Record<string, string> = {}): Record<string, string> {
  const [, name, quoted, bare] = /^([a-z_]\w*)=(?:"(.*)"|(?![~="])(.*))$/is.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Use a label and its value, such as cluster=prod.');
  return { ...labels, [name]: quoted ?? bare ?? '' };
}

function headerValue(text: string, source: string): string {
  const value = text.trim().replace(/^Bearer +/i, '');
  if (!/^[!-~]+$/.test(value)) throw new Error(`${source}: must be one word of printable ASCII`);
  return value;
}

function readToken(file: string): { token: string } {
  const source = `--prometheus-token-file ${file}`;
  return { token: headerValue(textOf(file, source), source) };
}

function readAuthorities(file: string): { pem: string } {
  const source = `--prometheus-ca-file ${file}`;
  const pem = textOf(file, source);
  if (!pem.includes('-----BEGIN CERTIFICATE-----')) throw new Error(`${source}: has no PEM certificate`);
  return { pem };
}

function textOf(file: string, source: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (cause) {
    throw new Error(`${source}: cannot be read (${(cause as Error).message.split(',')[0]})`, { cause });
  }
}
