import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

const importsByFile = new Map();

/** The project's files that `text` imports, with the position of each import. */
function importsIn(file, text) {
  return ts
    .preProcessFile(text)
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName, pos }) => ({ file: resolve(dirname(file), fileName.replace(/\.js$/, '.ts')), pos }))
    .filter((imported) => existsSync(imported.file));
}

function importsOf(file) {
  if (!importsByFile.has(file)) importsByFile.set(file, importsIn(file, readFileSync(file, 'utf8')));
  return importsByFile.get(file);
}

/** The shortest chain of imports from one file to another, if there is one. */
function chainBetween(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const next of importsOf(file))
      if (!chains.has(next.file)) chains.set(next.file, [...chain, next.file]);
  }
  return undefined;
}

/** An ESLint rule. Unlike `import/no-cycle`, it also follows imports of types. */
export const noImportCycles = {
  meta: { type: 'problem', schema: [], messages: { cycle: 'This import leads back here: {{chain}}.' } },
  create: (context) => ({
    Program() {
      const { filename, sourceCode, cwd } = context;
      for (const { file, pos } of importsIn(filename, sourceCode.text)) {
        const chain = chainBetween(file, filename)?.map((each) => relative(cwd, each));
        if (!chain) continue;
        const data = { chain: chain.join(' > ') };
        context.report({ loc: sourceCode.getLocFromIndex(pos), messageId: 'cycle', data });
      }
    },
  }),
};
