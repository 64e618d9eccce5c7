import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { CRD_FOLDER, packagePath, PRESET_FOLDER } from '../../cli/package-files.js';
import { generatedFiles } from './index.js';

test.each(generatedFiles())('%s is current (if not: npm run generate)', (path, text) => {
  expect(readFileSync(packagePath(path), 'utf8')).toBe(text);
});

test('the folder of CRDs holds nothing but generated files', () => {
  const present = readdirSync(packagePath(CRD_FOLDER)).map((name) => `${CRD_FOLDER}/${name}`);
  expect(generatedFiles().map(([path]) => path)).toEqual(expect.arrayContaining(present));
});

test.each([
  ['manifests/crds', CRD_FOLDER],
  ['policies/presets', PRESET_FOLDER],
])('%s holds a link to each file of %s, and no copy', (links, folder) => {
  const targetsIn = (path: string) =>
    readdirSync(packagePath(path)).map((name) => realpathSync(packagePath(path, name)));
  expect(targetsIn(links)).toEqual(targetsIn(folder));
});
