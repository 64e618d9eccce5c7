import { type Input, readFacts, readInput } from '../input/index.js';
import { printResult } from '../output.js';
import { DEFAULT_PRESET, loadPolicies, type PolicyInput } from '../policy-input.js';
import type { OfflineOptions } from '../policy-options.js';
import type { BaselineOptions } from './baseline/index.js';
import { jsonReport } from './json.js';
import { judgeInput } from './judge-input.js';
import { junitReport } from './junit.js';
import type { Report } from './report.js';
import { sarifReport } from './sarif.js';
import { textReport } from './text.js';

export interface CheckOptions extends OfflineOptions, BaselineOptions {
  output: 'text' | 'json' | 'sarif' | 'junit' | 'github' | 'markdown' | 'exceptions';
  expiresInDays: number;
  enforce?: boolean;
  enforcePolicies?: boolean;
  diff?: boolean;
  fix?: boolean;
  requestsFrom?: string;
}

const FORMATS = {
  text: textReport,
  json: jsonReport,
  sarif: sarifReport,
  junit: junitReport,
  github: async (report: Report) => (await import('./github.js')).githubReport(report),
  markdown: async (report: Report) => (await import('./markdown.js')).markdownReport(report),
};

export async function runCheck(paths: string[], options: CheckOptions): Promise<void> {
  if (options.fix && options.diff && options.output !== 'text')
    throw new Error(`--fix --diff prints a patch, so it cannot print ${options.output} too`);
  if (options.fix && options.diff && options.writeBaseline !== undefined)
    throw new Error('--fix --diff writes nothing, so leave out --diff or --write-baseline');
  if (options.requestsFrom !== undefined && !options.fix)
    throw new Error('--requests-from says what --fix writes, so add --fix, with --diff to write nothing');
  const saved =
    options.requestsFrom === undefined
      ? undefined
      : await (await import('../fix/saved-report.js')).readSavedReport(options.requestsFrom);
  const input = await readInput(paths, options);
  // The schemas and their CEL are loaded only for an input that has Karpenter's kinds.
  const crds = hasKarpenterKinds(input) ? await import('./crds/index.js') : undefined;
  const given = await loadPolicies(options, input.objects, DEFAULT_PRESET);
  const facts = await readFacts(options);
  const hasBaseline = options.baseline !== undefined || options.writeBaseline !== undefined;
  const lessBaseline = hasBaseline
    ? (await import('./baseline/index.js')).openBaseline(options)
    : (report: Report): Report => report;
  const judgeAll = (objects: Input, policies = given): Report => {
    const judged = judgeInput(objects, policies, {
      facts,
      enforceAll: options.enforce,
      enforcePolicies: options.enforcePolicies,
      excludedNamespaces: options.excludeNamespaces,
      nodeSettings: options.nodeSettings,
      schemaFindings: crds?.crdFindings,
    });
    if (crds) judged.problems = judged.problems.concat(crds.crdProblems(objects));
    return judged;
  };
  if (options.output === 'exceptions') {
    if (options.writeBaseline !== undefined)
      throw new Error('use --write-baseline or -o exceptions, not both');
    if (options.fix) throw new Error('run --fix first, and then -o exceptions for what it leaves');
    const judge = (policies: PolicyInput): Report => lessBaseline(judgeAll(input, policies));
    return (await import('./drafts.js')).printDrafts(given, options.expiresInDays, judge);
  }
  const fixed = options.fix
    ? (await import('../fix/run.js')).fixInput(input, facts, judgeAll, options.diff, saved)
    : undefined;
  const report = lessBaseline(fixed?.report ?? judgeAll(input));
  const isDenied = report.results.some(({ allowed }) => !allowed);
  const result = fixed?.patch ?? (await FORMATS[options.output](report, options.diff));
  // Standard output stays a patch, or a format that a program reads.
  const isForPeople = options.output === 'text' && !fixed?.patch;
  if (fixed) (isForPeople ? process.stdout : process.stderr).write(fixed.account);
  printResult(result, isDenied, report.problems);
}

function hasKarpenterKinds({ objects, malformed = [] }: Input): boolean {
  return [...objects, ...malformed].some(({ object }) => object.apiVersion.startsWith('karpenter.'));
}
