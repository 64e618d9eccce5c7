import { writeFileSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { Linter } from 'eslint';
import tseslint from 'typescript-eslint';
import { Workspace } from '../cli/sandbox/workspace.js';
import { noImportCycles } from './no-import-cycles.js';

const workspace = new Workspace();
afterAll(() => workspace.close());

/** Lints the first of the files. */
function cyclesIn(files: Record<string, string>): string[] {
  for (const [name, text] of Object.entries(files)) writeFileSync(workspace.path(name), text);
  const [name, text] = Object.entries(files)[0]!;
  const config = {
    files: ['*.ts'],
    languageOptions: { parser: tseslint.parser },
    plugins: { banister: { rules: { cycles: noImportCycles } } },
    rules: { 'banister/cycles': 'error' },
  };
  return new Linter({ cwd: workspace.folder })
    .verify(text, config, workspace.path(name))
    .map(({ line, message }) => `${line}: ${message}`);
}

test('finds a cycle through a type, a re-export and a lazy import', () => {
  expect(
    cyclesIn({
      'a.ts': "import 'node:fs';\nimport type { B } from './b.js';",
      'b.ts': "export * from './c.js';",
      'c.ts': "await import('./a.js');",
    }),
  ).toEqual(['2: This import leads back here: b.ts > c.ts > a.ts.']);
});

test('allows two ways to one file, and ends on a cycle among other files', () => {
  expect(
    cyclesIn({
      'top.ts': "import './left.js';\nimport './right.js';",
      'left.ts': "import './right.js';",
      'right.ts': "import './left.js';\n// import './top.js';",
    }),
  ).toEqual([]);
});
