import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Command } from 'commander';
import { HOUR } from '../../../policies/model/duration.js';
import { useScratchFolders } from '../../input/testing/scratch.js';
import { addPrometheusOptions } from './options.js';

const folder = useScratchFolders()({ token: '\uFEFFBearer abc\r\n', empty: '', words: 'two words' });

const parse = (...args: string[]) =>
  addPrometheusOptions(new Command().exitOverride().configureOutput({ writeErr: () => undefined }))
    .parse(args, { from: 'user' })
    .opts();

test.each<[string[], Record<string, unknown>]>([
  [[], { window: 168 * HOUR, cpuPercentile: 95 }],
  [['--window', '2w', '--min-history', '1d12h'], { window: 336 * HOUR, minHistory: 36 * HOUR }],
  [['--prometheus-label', 'a=b=c', '--prometheus-label', 'd="e"'], { prometheusLabel: { a: 'b=c', d: 'e' } }],
  [['--prometheus-token-file', join(folder, 'token')], { prometheusTokenFile: { token: 'abc' } }],
])('flags are read: %#', (args, options) => {
  expect(parse(...args)).toMatchObject(options);
});

test.each([
  ['--prometheus', 'localhost:9090', 'needs an http or https URL'],
  ['--prometheus', 'http://me:100%@localhost', 'as %25'],
  ['--window', '7', 'Use a duration'],
  ['--window', '0d', 'Use a duration'],
  ['--window', '400d', 'up to 366d'],
  ['--cpu-percentile', '0.95', 'from 50 to 100'],
  ['--prometheus-label', 'cluster=~prod.*', 'Use a label and its value'],
  ['--prometheus-label', 'a}b=c', 'Use a label and its value'],
  ['--prometheus-token', 'a\nb', 'must be one word'],
  ['--prometheus-token-file', join(folder, 'empty'), 'empty: must be one word'],
  ['--prometheus-token-file', join(folder, 'absent'), 'absent: cannot be read'],
  ['--prometheus-ca-file', join(folder, 'words'), 'words: has no PEM certificate'],
])('a bad %s is refused: %#', (flag, value, cause) => {
  expect(() => parse(flag, value)).toThrow(cause);
});
