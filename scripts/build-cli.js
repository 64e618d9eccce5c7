import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const { dependencies } = JSON.parse(await readFile(`${root}package.json`, 'utf8'));

/** Every `check` loads these. Finding their many files would add about a quarter to its time. */
const BUNDLED = ['@marcbachmann/cel-js', 'ajv', 'commander', 'fastest-levenshtein', 're2js', 'yaml'];

const LICENCE = /^(licenses\/)?licen[cs]e(?!s)[^/]*$/i;

/**
 * Bundles the command line, one chunk for each lazy import, so that a command loads only what it uses.
 * A library that is only in devDependencies is bundled too: ECharts would add 67 MB to an install.
 */
export default async function buildCli() {
  await rm(`${root}dist/cli`, { recursive: true, force: true });
  const { metafile } = await build({
    metafile: true,
    absWorkingDir: root,
    entryPoints: { main: 'cli/main.ts', 'print-credentials': 'kube/print-credentials.ts' },
    outdir: 'dist/cli',
    bundle: true,
    splitting: true,
    external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
    // Bundled CommonJS libraries require Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    platform: 'node',
    format: 'esm',
    target: 'node20',
    logLevel: 'warning',
  });
  await writeFile(`${root}dist/cli/LICENSES.txt`, await licencesOf(Object.keys(metafile.inputs)));
  await chmod(`${root}dist/cli/main.js`, 0o755);
}

async function licencesOf(bundledFiles) {
  const folders = new Set(
    bundledFiles.flatMap((file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
  );
  const licenceIn = async (folder) => {
    // ECharts keeps the licence of the code that it embeds in a folder.
    const files = (await readdir(root + folder, { recursive: true })).filter((name) => LICENCE.test(name));
    const texts = await Promise.all(files.map((file) => readFile(`${root}${folder}/${file}`, 'utf8')));
    return [folder.split('node_modules/').at(-1), ...texts].join('\n\n');
  };
  return (await Promise.all([...folders].map(licenceIn))).join('\n\n');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildCli();
