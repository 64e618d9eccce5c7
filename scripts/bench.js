import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import buildCli from './build-cli.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const SUFFIX = '.bench.ts';

function describeHardware() {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  const system = `${process.platform} ${process.arch}, Node.js ${process.version}`;
  return `${cpus()[0]?.model}, ${availableParallelism()} cores, ${memory}, ${system}`;
}

/** A process for each benchmark, so that none inherits another's heap or compiled code. */
async function runBenchmark(name) {
  const outfile = `${root}dist/bench/${name}.js`;
  await build({
    absWorkingDir: root,
    entryPoints: [`e2e/bench/${name}${SUFFIX}`],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20',
    logLevel: 'warning',
  });
  console.log(`\n${name}`);
  return spawnSync(process.execPath, ['--expose-gc', outfile], { cwd: root, stdio: 'inherit' }).status === 0;
}

const known = readdirSync(`${root}e2e/bench`)
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = chosen.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`No benchmark is named ${unknown.join(', ')}. Choose from: ${known.join(', ')}.`);
  process.exit(2);
}

await buildCli();
console.log(describeHardware());
for (const name of chosen) {
  if (await runBenchmark(name)) continue;
  console.error(`${name} failed.`);
  process.exitCode = 1;
}
