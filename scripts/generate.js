import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const bundle = `${root}dist/generate.js`;

await build({
  entryPoints: [`${root}manifests/schemas/index.ts`],
  outfile: bundle,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
});
const { generatedFiles } = await import(pathToFileURL(bundle).href);
for (const [path, text] of generatedFiles()) {
  await mkdir(dirname(root + path), { recursive: true });
  await writeFile(root + path, text);
}
await rm(bundle);
