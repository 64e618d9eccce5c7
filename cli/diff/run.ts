import { MINUTE } from '../../policies/model/duration.js';
import { count } from '../../policies/model/wording.js';
import { withoutRepeats } from '../input/problem.js';
import { keepHeapSmall, progressLines } from '../long-work.js';
import { EXIT_UNUSABLE, printResult } from '../output.js';
import { compare } from './compare.js';
import { type DiffOptions, readSides } from './input.js';
import { diffJson } from './json.js';
import { diffMarkdown, diffText } from './layout.js';
import { resultOf } from './result.js';

const FORMATS = { text: diffText, json: diffJson, markdown: diffMarkdown };

export async function runDiff(paths: string[], options: DiffOptions): Promise<void> {
  const { from = [], lose: losses = [], maxSteps, maxIncrease } = options;
  if (from.length === 0 && options.kubeconfig === undefined && options.context === undefined)
    throw new Error('say where the cluster starts, with --kubeconfig or --from');
  if (paths.length + losses.length === 0) throw new Error('name the files to apply, or something to --lose');
  if (from.includes('-') && paths.includes('-'))
    throw new Error('standard input can be only one of the two sides');
  keepHeapSmall();
  const input = await readSides(paths, options, Math.floor(Date.now() / MINUTE) * MINUTE);
  if ('problems' in input) return printResult('', false, withoutRepeats(input.problems));

  const excludedNamespaces = [options.banisterNamespace, ...(options.excludeNamespaces ?? [])];
  const show = progressLines();
  const comparison = await compare({
    ...input,
    losses,
    maxSteps,
    excludedNamespaces,
    onProgress: (phase, steps, nodes) => show(`Simulating ${phase}: step ${steps}, ${count(nodes, 'node')}`),
  });
  const result = resultOf(comparison, input, { losses, maxSteps, maxIncrease });
  printResult(FORMATS[options.output](result), result.isOverBudget || result.stranded.length > 0);
  if (!result.after.isSettled) process.exitCode = EXIT_UNUSABLE;
}
