import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, relative } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { CRD_FOLDER, packagePath, packageVersion, PRESET_FOLDER } from '../../cli/package-files.js';
import { answers, eventually, outputOf, reservePort, run, useCluster, Workspace } from '../support/index.js';
import { RunningCommand } from '../support/running-command.js';

const INSTALL_TIMEOUT_MS = 900_000;
const READ_AT_RUN_TIME = ['package.json', CRD_FOLDER, `${PRESET_FOLDER}/baseline.yaml`];
const NPM_ENV = {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_loglevel: 'error',
};

const CONSUMER = `
import { FactIndex } from 'karpenter-banister';
import { type GuardrailPolicy, PolicySet, review } from 'karpenter-banister/policies';

const rules = [{ name: 'sized-pods', podRequests: { requests: ['cpu'] } }];
const policy: GuardrailPolicy = { metadata: { name: 'mine' }, spec: { mode: 'Enforce', rules } };
const metadata = { name: 'unsized', namespace: 'shop' };
const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'app' }] } };
const verdict = review(pod, { policies: PolicySet.of([policy]), facts: FactIndex.of([]), now: 0 });
console.log(verdict.findings.map((finding) => finding.rule).join());

// @ts-expect-error Fails to compile if the types are missing, and all is "any".
export const allowed: string = verdict.allowed;
`;

const workspace = new Workspace();
afterAll(() => workspace.close());

/** A copy of the checkout without the top-level entries that an ignore file names. */
function copySource(name: string, ignoreFile: string): string {
  const ignored = ['.git', ...readFileSync(packagePath(ignoreFile), 'utf8').split('\n').filter(Boolean)];
  const filter = (path: string) => !ignored.includes(relative(packagePath(), path));
  cpSync(packagePath(), workspace.path(name), { recursive: true, filter });
  return workspace.path(name);
}

function shell(script: string, cwd: string): Promise<string> {
  return outputOf('/bin/sh', ['-ec', script], { cwd, env: NPM_ENV });
}

async function packedTarball(): Promise<string> {
  const source = copySource('to-pack', '.gitignore');
  symlinkSync(packagePath('node_modules'), join(source, 'node_modules'));
  await shell('npm pack', source);
  return join(source, `karpenter-banister-${packageVersion()}.tgz`);
}

async function gitUrl(): Promise<string> {
  const source = copySource('repository', '.gitignore');
  const author = '-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false';
  await shell(`git init -q && git add -A && git ${author} commit -qm test`, source);
  return `git+file://${source}`;
}

/** Loads every lazily imported part, which fails if one needs a package that is not installed. */
async function expectEveryPartLoads(root: string): Promise<void> {
  const folder = join(root, 'dist', 'cli');
  const parts = readdirSync(folder).filter((name) => /-[A-Z0-9]{8}\.js$/.test(name));
  expect(parts.length).toBeGreaterThan(5);
  const script = parts.map((name) => `await import(${JSON.stringify(join(folder, name))});`).join('');
  await outputOf(process.execPath, ['--input-type=module', '-e', script]);
}

describe.each([
  ['npm-pack', packedTarball],
  ['git-url', gitUrl],
])('installed from %s', (name, source) => {
  const project = workspace.path(name);
  const root = join(project, 'node_modules', 'karpenter-banister');
  const bin = join(project, 'node_modules', '.bin', 'banister');
  const examples = join(root, 'manifests', 'examples');
  const banister = (args: string[], env?: NodeJS.ProcessEnv) => run(bin, args, { cwd: project, env });

  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{"type": "module", "private": true}');
    await shell(`npm install '${await source()}'`, project);
  }, INSTALL_TIMEOUT_MS);

  test('it holds the chart, and no source or test', async () => {
    expect(existsSync(join(root, 'manifests', 'chart', 'templates', '_helpers.tpl'))).toBe(true);
    const own = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter(
      (path) => !path.startsWith('node_modules'),
    );
    expect(own.filter((path) => /(?<!\.d)\.ts$|\.test\.|bench/.test(path))).toEqual([]);
    expect(readFileSync(join(root, 'dist', 'cli', 'LICENSES.txt'), 'utf8')).toMatch(
      /^echarts\n\n\s*Apache License/m,
    );
    await expectEveryPartLoads(root);
  });

  test('the commands that need no cluster run', async () => {
    expect((await banister(['--version'])).stdout.trim()).toBe(packageVersion());
    expect((await banister(['crds'])).stdout.match(/^kind: CustomResourceDefinition/gm)).toHaveLength(7);
    expect(await banister(['check', join(examples, 'refused', 'unsized-pod.yaml')])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('sized-pods'),
    });
    const plan = await banister([
      'plan',
      '-o',
      'json',
      join(examples, 'pool.yaml'),
      join(examples, 'app.yaml'),
    ]);
    expect(JSON.parse(plan.stdout).pricePerHour).toBeGreaterThan(0);
    const page = await banister(['report', '-o', 'html', packagePath('docs', 'example-cluster.yaml')]);
    expect(page).toMatchObject({ code: 0, stdout: expect.stringContaining('<svg') });
    expect(await banister(['init', 'policy.yaml'])).toMatchObject({ code: 0 });
    const unsized = readFileSync(join(examples, 'refused', 'unsized-pod.yaml'), 'utf8');
    writeFileSync(join(project, 'case.yaml'), `# expect: sized-pods\n${unsized}`);
    expect(await banister(['test', '--policy', 'policy.yaml', 'case.yaml'])).toMatchObject({ code: 0 });
    const doctor = await banister(['doctor', '--cluster-name', 'test', join(examples, 'pool.yaml')], {
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: `http://127.0.0.1:${await reservePort()}`,
    });
    expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining('ECONNREFUSED') });
  });

  test('the sandbox runs the webhook and the controller, and the cluster commands work on it', async () => {
    const sandbox = new RunningCommand(bin, ['sandbox'], { cwd: project });
    try {
      const env = { KUBECONFIG: await sandbox.prints(/KUBECONFIG=(.*)\n/) };
      const kubectl = (args: string) =>
        shell(`${sandbox.stdout}\nKUBECACHEDIR=$KUBECONFIG.cache kubectl ${args}`, project);
      await kubectl(`apply -f '${examples}'`);
      const printedBy = async (...args: string[]) => (await banister(args, env)).stdout;
      await eventually(async () => expect(await kubectl('get pods')).toContain('Running'));
      const [node] = (await kubectl('get nodes -o name')).split('\n');
      expect(await printedBy('explain', node!)).toContain('example');
      expect(await printedBy('enforcement', 'status')).toMatch(/\bon\b/);
      expect(await banister(['audit'], env)).toMatchObject({ code: 0 });
    } finally {
      await sandbox.dispose();
    }
  });

  test('the policy package imports, with its types', async () => {
    writeFileSync(join(project, 'use.ts'), CONSUMER);
    const compiler = packagePath('node_modules', 'typescript', 'bin', 'tsc');
    await outputOf(process.execPath, [compiler, '--strict', '--module', 'nodenext', 'use.ts'], {
      cwd: project,
    });
    expect(await outputOf(process.execPath, ['use.js'], { cwd: project })).toBe('sized-pods\n');
  });
});

/**
 * Runs the Dockerfile's COPY and RUN steps in folders, a folder for each stage, with this machine's Node.js.
 * It cannot test the base image, the user or the read-only file system.
 */
async function buildWithoutEngine(): Promise<{ workdir: string; entrypoint: string[] }> {
  const context = copySource('context', '.dockerignore');
  // As in a checkout made under a strict umask.
  for (const path of READ_AT_RUN_TIME) chmodSync(join(context, path), 0o700);
  const image = { root: '', workdir: '', entrypoint: [] as string[] };
  for (const line of readFileSync(packagePath('Dockerfile'), 'utf8').match(/^[A-Z].*/gm)!) {
    const [instruction, ...words] = line.split(' ') as [string, ...string[]];
    if (instruction === 'FROM') image.root = workspace.path(`stage-${words[2] ?? 'final'}`);
    else if (instruction === 'WORKDIR')
      mkdirSync((image.workdir = join(image.root, words[0]!)), { recursive: true });
    else if (instruction === 'COPY') copyStep(words, context, image.workdir);
    else if (instruction === 'RUN') await shell(words.join(' '), image.workdir);
    else if (instruction === 'ENTRYPOINT')
      image.entrypoint = JSON.parse(words.join(' ').replace('"/', `"${image.root}/`));
    else expect(['ENV', 'USER', 'CMD']).toContain(instruction);
  }
  return image;
}

function copyStep(words: string[], context: string, workdir: string): void {
  const stage = /^--from=(.*)/.exec(words[0]!)?.[1];
  const from = stage ? workspace.path(`stage-${stage}`) : context;
  const target = words.at(-1)!;
  for (const source of words.slice(stage ? 1 : 0, -1)) {
    const destination = join(workdir, target, target.endsWith('/') ? basename(source) : '');
    cpSync(join(from, source), destination, { recursive: true, verbatimSymlinks: true });
  }
}

describe("the Dockerfile's steps", () => {
  const cluster = useCluster();

  test(
    'give a folder with no build tools, from which both servers become ready',
    async () => {
      const { workdir, entrypoint } = await buildWithoutEngine();
      expect(
        readdirSync(join(workdir, 'node_modules')).filter((name) => /^(jest|esbuild|eslint)$/.test(name)),
      ).toEqual([]);
      const isPrivate = (path: string) => (statSync(join(workdir, path)).mode & 0o004) === 0;
      expect(READ_AT_RUN_TIME.filter(isPrivate)).toEqual([]);
      await expectEveryPartLoads(workdir);

      const ownFlags = {
        webhook: [`--port=${await reservePort()}`],
        controller: ['--cloud=simulated', '--cluster-name=image', '--supervise'],
      };
      for (const command of ['webhook', 'controller'] as const) {
        const port = await reservePort();
        const flags = [
          `--kubeconfig=${await cluster.kubeconfigFor(command)}`,
          '--host=127.0.0.1',
          `--metrics-port=${port}`,
        ];
        const [program, ...args] = [...entrypoint, command, ...flags, ...ownFlags[command]];
        const server = cluster.workspace.start(command, program!, args);
        await eventually(() => answers(`http://127.0.0.1:${port}/readyz`), { needs: [server] });
        expect(await server.stop()).toBe(0);
      }
    },
    INSTALL_TIMEOUT_MS,
  );
});
