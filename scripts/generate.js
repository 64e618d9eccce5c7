import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const bundle = `${root}dist/generate.js`;

/** Runs a TypeScript module, and writes the files that its `generatedFiles` gives. */
async function generate(entry) {
  await build({
    entryPoints: [root + entry],
    outfile: bundle,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  const { generatedFiles } = await import(`${pathToFileURL(bundle).href}?${entry}`);
  for await (const [path, text] of generatedFiles()) {
    await mkdir(dirname(root + path), { recursive: true });
    await writeFile(root + path, text);
  }
  await rm(bundle);
}

await generate('manifests/schemas/index.ts');
await generate('manifests/chart-files.ts');
await generate('manifests/metrics-table.ts');
