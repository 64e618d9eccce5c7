import { readdir, readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

/** What `check` needs. Finding and loading their many files would take longer than running them. */
const INLINED = ['commander', 'fastest-levenshtein', 'js-yaml'];

async function licenceOf(name) {
  const folder = `${root}node_modules/${name}`;
  const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
  return `${name}\n\n${await readFile(`${folder}/${file}`, 'utf8')}`;
}

/** Copies a few small libraries into the bundle, with their licences, and leaves all others outside it. */
export const inlineLibraries = {
  name: 'inline-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
      kind === 'entry-point' || INLINED.includes(path.split('/')[0]) ? undefined : { external: true },
    );
    bundler.onEnd(async ({ errors }) => {
      if (errors.length > 0) return;
      // The precompiled validators hold a little of ajv, and lazy-cel.js bundles the last two.
      const licences = await Promise.all([...INLINED, 'ajv', '@marcbachmann/cel-js', 're2js'].map(licenceOf));
      await writeFile(`${root}${bundler.initialOptions.outdir}/LICENSES.txt`, licences.join('\n\n'));
    });
  },
};
