import { count } from '../../policies/model/wording.js';
import { describeObject, type Report } from '../check/report.js';
import type { Input, InputProblem } from '../input/index.js';
import { printable } from '../terminal.js';
import { describeEdits, inline } from './edits.js';
import { matchesIn } from './measured.js';
import { fileOf, type Mended, mendInput, reasonOf } from './mender.js';
import { patchOf } from './patch.js';
import type { Proposal } from './proposals.js';
import type { SavedReport } from './saved-report.js';

export interface Fixed {
  /** On the files as they are now. */
  report: Report;
  /** What was mended and what was left, in lines of text. */
  account: string;
  patch?: Buffer;
}

/** Mends the input's files, or with `isPreview` only makes the patch. */
export function fixInput(
  input: Input,
  facts: Input | undefined,
  judge: (input: Input) => Report,
  isPreview = false,
  saved?: SavedReport,
): Fixed {
  const known = facts?.objects.map(({ object }) => object) ?? [];
  const mended = mendInput(input, known, (objects) => judge({ ...input, objects }), saved);
  const account = (verb: string, outcome = mended): string =>
    (saved ? coverageOf(input, saved) : '') + accountOf(outcome, verb);
  if (isPreview) {
    const patch = Buffer.concat([...mended.files.values()].map(patchOf));
    return { report: mended.before, account: account('Would mend'), patch };
  }
  const problems: InputProblem[] = [];
  for (const [file, bytes] of mended.files) {
    try {
      bytes.write();
    } catch (error) {
      problems.push({ file, message: `not mended: ${reasonOf(error)}` });
      mended.files.delete(file);
    }
  }
  if (problems.length === 0) return { report: mended.report, account: account('Mended') };
  const objects = [
    ...mended.objects.filter((each) => mended.files.has(fileOf(each))),
    ...input.objects.filter((each) => !mended.files.has(fileOf(each))),
  ];
  const report = judge({ ...input, objects, problems: [...input.problems, ...problems] });
  const done = mended.done.filter(({ file }) => mended.files.has(file));
  return { report, account: account('Mended', { ...mended, done }) };
}

/** A report that matches nothing is most often for another namespace, and would otherwise pass unnoticed. */
function coverageOf({ objects }: Input, saved: SavedReport): string {
  const manifests = objects.map(({ object }) => object);
  const used = new Set(matchesIn(manifests, saved).map(({ entry }) => entry)).size;
  const hint = used === 0 ? ' If the manifests name no namespace, give it with --namespace.' : '';
  return `The input has ${used} of the report's ${count(saved.size, 'container')}.${hint}\n\n`;
}

function accountOf({ done, refused, report, files, objects }: Mended, verb: string): string {
  const sources = new Map([...objects, ...report.results].map(({ object, source }) => [object, source]));
  const line = (place: string, { object, rule }: Pick<Proposal, 'object' | 'rule'>, text: string): string =>
    `  ${printable(`${place}: ${describeObject(object)}: [${rule}] ${text}`)}\n`;
  const placeOf = ({
    object,
    finding,
    edits,
  }: Pick<Proposal, 'object' | 'finding'> & Partial<Proposal>): string =>
    `${sources.get(object)?.file}:${sources.get(object)?.lineOf(finding?.path ?? edits?.[0]?.path)}`;
  const explained = new Set(refused.map(({ finding }) => finding));
  const decisions = report.results.flatMap(({ object, findings }) =>
    findings
      .filter((finding) => !explained.has(finding))
      .map((finding) =>
        line(
          placeOf({ object, finding }),
          { object, rule: finding.rule },
          `${finding.path}: ${finding.message}`,
        ),
      ),
  );
  const section = (title: string, lines: string[]): string =>
    lines.length > 0 ? `${title}:\n${lines.join('')}\n` : '';
  const mends = done.map((it) => line(it.file, it, describe(it)));
  return [
    section(`${verb} ${count(done.length, 'fault')} in ${count(files.size, 'file')}`, mends) ||
      'Nothing was mended.\n\n',
    section(
      'Left to do by hand',
      refused.map(
        (it) => `${line(placeOf(it), it, describe(it))}    Not done: ${printable(it.refusal ?? '')}.\n`,
      ),
    ),
    section('Left for a decision', decisions),
  ].join('');
}

function describe({ edits, budget, refusal }: Proposal): string {
  if (!budget) return describeEdits(edits);
  const { name } = budget.metadata;
  return refusal ? `add ${inline({ ...budget, metadata: { name } })}` : `add PodDisruptionBudget ${name}`;
}
