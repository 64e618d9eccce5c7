// Runs a command with the image's major version of Node.js first on PATH, so that its children use it too.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const [, major] = /\bnode:(\d+)/.exec(readFileSync(`${root}Dockerfile`, 'utf8'));

async function findNode() {
  if (process.version.startsWith(`v${major}.`)) return process.execPath;
  const { outputFiles } = await build({
    entryPoints: [`${root}cli/sandbox/programs/find.ts`],
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  });
  const { findPrograms } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  const { node } = await findPrograms(
    { name: `nodejs-${major}`, programs: ['node'], condaPackages: [`nodejs=${major}`], isPinned: true },
    { report: console.error },
  );
  return node;
}

const node = await findNode().catch((error) => {
  console.error(error.message);
  process.exit(2);
});
const version = execFileSync(node, ['--version'], { encoding: 'utf8' }).trim();
if (!version.startsWith(`v${major}.`)) {
  console.error(
    `${node} is ${version}. Put Node.js ${major} first on PATH, or install micromamba, mamba or conda.`,
  );
  process.exit(2);
}

console.error(`Node.js ${version}`);
const [command, ...args] = process.argv.slice(2);
const env = { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` };
const { status, error } = spawnSync(command, args, { env, stdio: 'inherit' });
if (error) throw error;
process.exitCode = status ?? 1;
