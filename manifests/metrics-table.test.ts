import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { generatedFiles } from './metrics-table.js';

const [[page, text]] = generatedFiles();

test('the table of metrics is current (if not: npm run generate)', () => {
  expect(readFileSync(page, 'utf8')).toBe(text);
});

test('the table has every metric that the source or a page of the docs names', () => {
  const files = ['controller', 'webhook', 'docs']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /(?<!\.test)\.(ts|md)$/.test(file));
  const named = files.flatMap(
    (file) => readFileSync(file, 'utf8').match(/\b(banister|karpenter)_[a-z_]*[a-z]\b/g) ?? [],
  );
  expect(named.length).toBeGreaterThan(40);
  expect(
    named.filter((name) => !text.includes(`| \`${name.replace(/_(bucket|sum|count)$/, '')}\` |`)),
  ).toEqual([]);
});
