import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

/** Bytecode suits one Node.js on one kind of machine. Any other finds no file, and compiles the script. */
const BYTECODE = `check.${process.version}-${process.platform}-${process.arch}.bin`;

const LOADER = `
  import { createRequire } from 'node:module';
  const load = createRequire(import.meta.url);
  const { existsSync, readFileSync } = load('node:fs');
  const filename = load.resolve('./check.cjs');
  const bytecode = filename.replace(/cjs$/, process.version + '-' + process.platform + '-' + process.arch + '.bin');
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new (load('node:vm').Script)(readFileSync(filename, 'utf8'), { filename, cachedData });
  const loaded = {};
  script.runInThisContext()(loaded, load, import.meta.url);
  export const { runCheck } = loaded.exports;`;

/** Writes all of `check` as one script, with its bytecode. Compiling was a third of a check on one file. */
export async function writeCheckScript(options) {
  await build({
    ...options,
    entryPoints: { check: 'cli/check/run.ts' },
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: '(function (module, require, importMetaUrl) {' },
    footer: { js: '})' },
  });
  const folder = join(options.absWorkingDir, options.outdir);
  const source = await readFile(join(folder, 'check.cjs'), 'utf8');
  // V8 otherwise compiles a function only when it is first called, and leaves it out of the bytecode.
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  setFlagsFromString('--lazy');
  await writeFile(join(folder, BYTECODE), script.createCachedData());
}

/** Replaces cli/check/run.ts with a loader of that script. */
export const loadCheckScript = {
  name: 'load-check-script',
  setup(bundler) {
    bundler.onLoad({ filter: /cli[\\/]check[\\/]run\.ts$/ }, () => ({ contents: LOADER }));
  },
};
