// Reads the recommended requests out of a saved `report -o json`.
import { choice, flag, type Infer, list, number, object, text } from '../../policies/engine/schema.js';
import { isRecord } from '../../policies/model/objects.js';
import { parseDocuments } from '../input/documents.js';
import { readFiles } from '../input/files.js';
import { describeProblem, type InputProblem, pathOf, type Steps } from '../input/problem.js';
import { schemaFaults } from '../input/schema-faults.js';

const cores = (minimum: number): ReturnType<typeof number> => number('Cores.', { minimum, maximum: 10_000 });
const mebibytes = (minimum: number): ReturnType<typeof number> =>
  number('MiB.', { minimum, maximum: 2 ** 26 });

const ENTRY = object({
  required: { workload: text(), container: text(), cpu: cores(0.001), memoryMiB: mebibytes(1) },
  optional: {
    kind: text(),
    requested: object({ optional: { cpu: cores(0), memoryMiB: mebibytes(0) } }),
    wasOomKilled: flag(),
    movesHpa: text(),
    hpaResources: list(choice(['cpu', 'memory'])),
  },
});
const REPORT = object({ required: { rightsizing: list(ENTRY) } });
const HOW = 'Save one with `banister report --prometheus URL -o json`';

export type SavedRequests = Infer<typeof ENTRY>;

/** By `savedKey`. */
export type SavedReport = ReadonlyMap<string, SavedRequests>;

/** An entry with no kind is for a workload of any kind. */
export function savedKey(workload: string, container: string, kind = ''): string {
  return JSON.stringify([workload, container, kind]);
}

export async function readSavedReport(file: string): Promise<SavedReport> {
  const refuse = (problem: InputProblem): never => {
    throw new Error(describeProblem(problem));
  };
  const unread: InputProblem[] = [];
  let content = '';
  for await (const read of readFiles([file], unread, (_path, isFolder) => isFolder)) content = read.text;
  if (unread[0]) refuse(unread[0]);
  const { documents, problems } = parseDocuments(content, file);
  if (problems[0]) refuse({ ...problems[0], message: `not a report in JSON: ${problems[0].message}` });
  const [document, second] = documents;
  if (!document || !isRecord(document.value))
    return refuse({ file, message: `not a report in JSON. ${HOW}` });
  if (second) refuse(second.problem('a second document starts here, and a report is one'));
  const refuseAt = (steps: Steps, cause: string): never =>
    refuse(document.problem(`${pathOf(steps)}: ${cause}`, steps));

  const [fault] = schemaFaults(document.value, REPORT);
  if (fault) refuseAt(fault.steps, fault.steps.length === 1 ? `${fault.cause}. ${HOW}` : fault.cause);
  const { rightsizing } = document.value as Infer<typeof REPORT>;
  if (rightsizing.length === 0)
    refuseAt(['rightsizing'], 'empty: the report was made without --prometheus, or with too little history');
  const saved = new Map<string, SavedRequests>();
  rightsizing.forEach((entry, index) => {
    const { workload, container, kind } = entry;
    if (!/^[^/\s]+\/[^/\s]+$/.test(workload))
      refuseAt(['rightsizing', index, 'workload'], 'must be a namespace and a name, such as shop/cart');
    const key = savedKey(workload, container, kind);
    if (saved.has(key))
      refuseAt(['rightsizing', index], `a second entry for container ${container} of ${workload}`);
    saved.set(key, entry);
  });
  return saved;
}
