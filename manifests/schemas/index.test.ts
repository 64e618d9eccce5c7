import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { generatedFiles } from './index.js';

test.each(generatedFiles())('%s is current (if not: npm run generate)', (path, text) => {
  expect(readFileSync(packagePath(path), 'utf8')).toBe(text);
});

test('manifests/crds holds nothing but generated files', () => {
  const present = readdirSync(packagePath('manifests/crds')).map((name) => `manifests/crds/${name}`);
  expect(generatedFiles().map(([path]) => path)).toEqual(expect.arrayContaining(present));
});
