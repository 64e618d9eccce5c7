import { chmod, rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { inlineLibraries } from './inline-libraries.js';
import { lazyCel } from './lazy-cel.js';
import { loadCheckScript, writeCheckScript } from './precompile-check.js';
import { precompileValidators } from './precompile-validators.js';

const root = fileURLToPath(new URL('..', import.meta.url));

const OPTIONS = {
  absWorkingDir: root,
  outdir: 'dist/cli',
  bundle: true,
  plugins: [precompileValidators, lazyCel, inlineLibraries],
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
};

/** Bundles the command line, one chunk for each lazy import, so that a command loads only what it uses. */
export default async function buildCli() {
  await rm(`${root}dist/cli`, { recursive: true, force: true });
  await writeCheckScript(OPTIONS);
  await build({
    ...OPTIONS,
    entryPoints: ['cli/main.ts'],
    format: 'esm',
    splitting: true,
    plugins: [loadCheckScript, ...OPTIONS.plugins],
    // Inlined CommonJS libraries require Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
  await chmod(`${root}dist/cli/main.js`, 0o755);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildCli();
