import { formatFinding } from '../../policies/engine/messages.js';
import { didYouMean, quote } from '../../policies/model/wording.js';
import { describeObject, type Judged } from '../check/report.js';
import type { InputProblem } from '../input/index.js';

/** What a case's comments say. Rules that are not named must not appear. */
export interface Expectations {
  findings: string[];
  unknown: string[];
  /** Each as `path: value`. Other changes may happen too. */
  changes: string[];
}

const COMMENT = /^# *(expect[\w-]*):(.*)$/;
const KEYWORDS = ['expect', 'expect-unknown', 'expect-change'];

export function isCase(text: string): boolean {
  return /^# *expect[\w-]*:/m.test(text);
}

/** A rule that no policy has is a problem: a case that names one could never mean what it says. */
export function readExpectations(
  text: string,
  file: string,
  knownRules: string[],
): { expected: Expectations; problems: InputProblem[] } {
  const expected: Expectations = { findings: [], unknown: [], changes: [] };
  const problems: InputProblem[] = [];
  text.split('\n').forEach((source, index) => {
    const [, keyword, value = ''] = COMMENT.exec(source) ?? [];
    if (keyword === undefined) return;
    const refuse = (message: string): void =>
      void problems.push({ file, line: index + 1, message: message.trim() });
    if (!KEYWORDS.includes(keyword)) return refuse(`unknown "# ${keyword}:". Use ${KEYWORDS.join(', ')}`);
    if (value.trim() === '')
      return refuse(`"# ${keyword}:" says nothing. For no finding, write "# expect: pass"`);
    if (keyword === 'expect-change') return void expected.changes.push(value.trim());
    if (keyword === 'expect' && value.trim() === 'pass') return;
    for (const rule of value.split(/[\s,]+/).filter(Boolean)) {
      if (!knownRules.includes(rule))
        refuse(`no policy has a rule ${quote(rule)}. ${didYouMean(rule, knownRules) ?? ''}`);
      expected[keyword === 'expect' ? 'findings' : 'unknown'].push(rule);
    }
  });
  return { expected, problems };
}

/** How the results differ from what was expected, one line each. */
export function differences(expected: Expectations, results: Judged[]): string[] {
  const made = results.flatMap(({ mutation }) => mutation?.changes ?? []).flatMap(({ fields }) => fields);
  const missingChanges = expected.changes.filter((change) => !made.includes(change));
  return [
    ...ruleDifferences('findings', 'finding', expected, results),
    ...ruleDifferences('unknown', 'unknown verdict', expected, results),
    ...missingChanges.map(
      (change) => `expected the change ${quote(change)}, but got ${made.map(quote).join(', ') || 'none'}`,
    ),
  ];
}

function ruleDifferences(
  list: 'findings' | 'unknown',
  noun: string,
  expected: Expectations,
  results: Judged[],
): string[] {
  const seen = new Set(results.flatMap((result) => result[list]).map(({ rule }) => rule));
  const missing = expected[list].filter((rule) => !seen.has(rule));
  const surplus = results.flatMap(({ object, source, [list]: findings }) =>
    findings
      .filter(({ rule }) => !expected[list].includes(rule))
      .map(
        (each) =>
          `unexpected ${noun} at line ${source.lineOf(each.path)}, ${describeObject(object)}: ${formatFinding(each)}`,
      ),
  );
  return [...missing.map((rule) => `no ${noun} of [${rule}], though one was expected`), ...surplus];
}
