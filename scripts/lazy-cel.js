import { join } from 'node:path';
import { build } from 'esbuild';

const LOADER = `
  import { createRequire } from 'node:module';
  export const celLibraries = () => createRequire(import.meta.url)('./cel-libraries.cjs').celLibraries();`;

/**
 * Replaces policies/rules/cel/libraries.ts, so that cel-js and re2js load only when a policy has a cel rule.
 * Policies compile synchronously and cel-js is an ES module, so the two become one CommonJS file.
 */
export const lazyCel = {
  name: 'lazy-cel',
  setup(bundler) {
    const { absWorkingDir, outdir, target } = bundler.initialOptions;
    bundler.onLoad({ filter: /policies[\\/]rules[\\/]cel[\\/]libraries\.ts$/ }, async ({ path }) => {
      const outfile = join(absWorkingDir, outdir, 'cel-libraries.cjs');
      await build({ entryPoints: [path], outfile, target, bundle: true, platform: 'node', format: 'cjs' });
      return { contents: LOADER };
    });
  },
};
