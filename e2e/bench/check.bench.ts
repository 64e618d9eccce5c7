// How long `banister check` takes to start, and how its time grows with the input.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../cli/package-files.js';
import { toYaml } from '../../cli/yaml.js';
import { deployment, disruptionBudget } from '../support/builders.js';
import { figure, ratio } from './report.js';

const MAIN = packagePath('dist', 'cli', 'main.js');
const CASES = packagePath('e2e', 'fixtures', 'cases', 'admission');
const UNSIZED_SHARE = 10;

function milliseconds(args: string[], expectedCode: number): number {
  const start = performance.now();
  // No variables: NODE_EXTRA_CA_CERTS, for one, slows every start and would flatter the ratio.
  const { status, stderr } = spawnSync(process.execPath, args, {
    env: {},
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  if (status !== expectedCode) throw new Error(`${args.join(' ')} ended with ${status}: ${stderr}`);
  return performance.now() - start;
}

/** Runs the commands in turn, so that a slow moment of the machine hits them all. */
function inTurns(rounds: number, commands: [args: string[], expectedCode: number][]): number[][] {
  const rows = Array.from({ length: rounds }, () => commands.map((command) => milliseconds(...command)));
  return commands.map((_command, column) => rows.map((row) => row[column]!));
}

function startUp(): void {
  const files: [label: string, args: string[], expectedCode: number][] = [
    ['a Deployment', [join(CASES, 'no-pdb.yaml')], 1],
    ['a pool that passes', [join(CASES, 'wide-spot.yaml')], 0],
    ['a pool that is denied', [join(CASES, 'one-spot-type.yaml')], 1],
    ['the same under production', ['--preset', 'production', join(CASES, 'one-spot-type.yaml')], 1],
  ];
  const checks = files.map(([, args, code]): [string[], number] => [[MAIN, 'check', ...args], code]);
  const [bare, ...times] = inTurns(15, [[['-e', '0'], 0], ...checks]);
  figure('node -e 0', bare!, { unit: 'ms' });
  files.forEach(([label], index) => {
    figure(`check on ${label}`, times[index]!, { unit: 'ms' });
    ratio('  ÷ node -e 0', times[index]!, bare!, { atMost: 8 });
  });
}

/** All in one namespace, where each workload could meet each budget. Every tenth has findings to locate. */
function writeWorkloads(folder: string, amount: number): string {
  const documents = Array.from({ length: amount }, (_, index) => {
    const unsized = index % UNSIZED_SHARE === 0 ? { requests: {} } : {};
    return [deployment(`app-${index}`, { replicas: 3, ...unsized }), disruptionBudget(`app-${index}`)];
  });
  const file = join(folder, `${amount}.yaml`);
  writeFileSync(
    file,
    documents
      .flat()
      .map((object) => `---\n${toYaml(object)}`)
      .join(''),
  );
  return file;
}

function growth(): void {
  const folder = mkdtempSync(join(tmpdir(), 'banister-bench-'));
  try {
    const check = (amount: number): [string[], number] => [
      [MAIN, 'check', writeWorkloads(folder, amount)],
      1,
    ];
    const [small, large] = inTurns(3, [check(1000), check(10_000)]);
    figure('check on 1,000 workloads with 1,000 budgets', small!, { unit: 'ms' });
    figure('check on 10,000 workloads with 10,000 budgets', large!, { unit: 'ms' });
    ratio('  10,000 ÷ 1,000', large!, small!, { atMost: 12 });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

startUp();
growth();
